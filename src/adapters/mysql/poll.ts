// MySQL cannot tell one connection of another's commit, so waiters ask: often after a change, and less as it stays quiet.
import type { Database } from "../sql/database.ts"

const FASTEST_MS = 5
const SLOWEST_MS = 250

/** Every commit adds a row of events. It is unnumbered at first, and numbering it raises the highest number. */
const SIGNATURE =
  "SELECT (SELECT max(last_seq) FROM gc_events), (SELECT count(*) FROM gc_events WHERE last_seq IS NULL)"

export const poll = (rows: Database["rows"], listener: (notable: boolean) => void): (() => void) => {
  let seen: string | undefined
  let wait = FASTEST_MS
  let timer: NodeJS.Timeout | undefined
  const look = async (): Promise<void> => {
    const signature = await rows(SIGNATURE).then(String, () => undefined)
    if (timer === undefined) return
    const changed = signature !== undefined && signature !== seen
    seen = signature
    wait = changed ? FASTEST_MS : Math.min(wait * 1.25, SLOWEST_MS)
    timer = setTimeout(() => void look(), wait)
    if (changed) listener(true)
  }
  timer = setTimeout(() => void look(), 0)
  return () => {
    clearTimeout(timer)
    timer = undefined
  }
}
