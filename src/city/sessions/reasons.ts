// The state machine's decisions in words, for the trace.
import type { Json } from "../../base/json.ts"
import type { Session } from "./record.ts"
import type { Staffing, Start } from "./staffing.ts"
import type { Tracer } from "./trace.ts"
import type { Facts, Move } from "./turn.ts"

/** These follow from another move, or only gather facts. */
const ROUTINE: ReadonlyArray<string> = ["look", "greet", "stop"]

const reasonFor = (move: Move, { life }: Session, { duty }: Facts): string => {
  if ("reason" in move) return move.reason
  switch (move.kind) {
    case "end":
      return move.ending.reason
    case "stop":
      return life!.ending!.reason
    case "remind":
      return `${move.again ? "it has not taken its work" : "work is waiting"}: ${duty.offered.slice(0, 3).join(", ")}`
    case "deliver":
      return `it has a message: ${move.letter.id}`
    case "escalate":
      return `it is still blocked: ${life!.blocked!.reason}`
    case "adopt":
      return "its start was begun by another process"
    case "greet":
      return "it is ready for input"
    case "look":
      return "its screen is due a look"
    default:
      return (move as Move).kind
  }
}

const about = ({ template, alias, id, epoch }: Session) => ({
  template,
  session_name: alias,
  trace_id: `${id}#${epoch}`,
})

export const traceMove = (tracer: Tracer, session: Session, move: Move, facts: Facts): void =>
  tracer.add(
    { record_type: "session", ...about(session), outcome_code: move.kind, reason: reasonFor(move, session, facts) },
    () => JSON.parse(JSON.stringify({ duty: facts.duty, notes: facts.notes, life: session.life })) as Json,
    ROUTINE.includes(move.kind),
  )

export const traceStart = (tracer: Tracer, session: Session, { reason, trigger, waiting }: Start): void =>
  tracer.add(
    {
      record_type: "pool",
      ...about(session),
      outcome_code: "start",
      reason: trigger ? `${reason}: ${trigger}` : reason,
    },
    () => ({ waiting: [...waiting] }),
  )

/** Only what has changed since the pass before. */
export const traceHolds = (tracer: Tracer, before: Staffing["held"], now: Staffing["held"]): void => {
  for (const [template, reason] of now)
    if (before.get(template) !== reason)
      tracer.add({ record_type: "pool", template, outcome_code: "hold", reason }, () => null)
}
