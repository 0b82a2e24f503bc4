// How long an agent that keeps failing must wait. It is counted by agent, so it outlasts any session and its name.
import { formatDuration } from "../../base/duration.ts"

export interface Trouble {
  /** Of the config that failed. Another config gets a fresh chance. */
  readonly fingerprint: string
  /** When it failed, within the window. */
  readonly times: ReadonlyArray<number>
  readonly reason: string
  /** None of its sessions starts before this. */
  readonly until: number
  readonly quarantined: boolean
  /** Whether a person has been told of the quarantine. */
  readonly told: boolean
}

export interface Patience {
  /** 0 for no limit. */
  readonly maxRestarts: number
  readonly windowMs: number
}

export interface Failure {
  readonly fingerprint: string
  readonly reason: string
  readonly startedAt: number
  readonly now: number
}

const [FIRST_DELAY_MS, LONGEST_DELAY_MS, MOST_TIMES] = [250, 300_000, 1000]

export const afterFailure = (before: Trouble | undefined, failure: Failure, patience: Patience): Trouble => {
  const { fingerprint, reason, startedAt, now } = failure
  const known = before?.fingerprint === fingerprint ? before : undefined
  // Sessions that were running together often die of one cause, which is one failure.
  if (known && startedAt < known.times.at(-1)!) return known
  const times = [...(known?.times ?? []).filter((time) => time > now - patience.windowMs), now].slice(-MOST_TIMES)
  const quarantined = patience.maxRestarts > 0 && times.length > patience.maxRestarts
  const delay = quarantined ? patience.windowMs : Math.min(FIRST_DELAY_MS * 4 ** (times.length - 1), LONGEST_DELAY_MS)
  return { fingerprint, times, reason, until: now + delay, quarantined, told: false }
}

/** A sentence for people, to follow the agent's name. */
export const describeTrouble = ({ times, reason, until, quarantined }: Trouble, now: number): string => {
  const failures = `${times.length} failure${times.length === 1 ? "" : "s"}`
  if (until <= now) return `has had ${failures}. The last: ${reason}`
  const wait = formatDuration(until - now)
  return quarantined
    ? `is quarantined for ${wait} after ${failures}. The last: ${reason}`
    : `will be tried again in ${wait}, after ${failures}. The last: ${reason}`
}
