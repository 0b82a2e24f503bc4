// Whether the session that runs a command may take work, and keeping count of what it takes.
import type { Draft } from "../../engine/ledger/draft.ts"
import type { Caller } from "../caller.ts"
import { putLife, type Session, sessionOf } from "./record.ts"

/** `stale` is a life of a session that is over, or ending. One that is `draining` may only finish what it has. */
export type Standing = "serving" | "draining" | "stale"

/** A caller that no supervisor started has no record, and is always serving. */
export const standingOf = (session: Session | undefined, life: Caller["life"]): Standing => {
  if (!session) return life?.epoch === undefined ? "serving" : "stale"
  if (!session.life || session.life.ending || (life?.epoch ?? session.epoch) !== session.epoch) return "stale"
  return session.life.drain || session.life.acked ? "draining" : "serving"
}

export const sessionIn = (draft: Draft, life: Caller["life"]): Session | undefined =>
  life && sessionOf(draft.find(life.id))

const CLAIMS_KEPT = 50

/** The session's record changes with the claim, so a supervisor that was about to stop it for idleness thinks again. */
export const countClaim = (draft: Draft, session: Session | undefined, id: string): void => {
  if (!session?.life || session.life.current === id) return
  const { claims, beads = [] } = session.life
  const claimed = [...(session.claimed ?? []), { id, at: draft.now }].slice(-CLAIMS_KEPT)
  putLife(
    draft,
    { ...session, claimed },
    { claims: claims + 1, current: id, beads: [...beads, id].slice(-CLAIMS_KEPT) },
  )
}
