// A step that an agent has held for too long. The agent is nudged, and after a grace the step is taken from it.
import { formatDuration } from "../../base/duration.ts"
import { end, type Rule } from "./turn.ts"

export const overdue: Rule = ({ duty, life, policy, session, timings, now, due }) => {
  // No agent is at fault for these, and another would do no better.
  if (!policy || ["quota", "login"].includes(life.blocked?.reason ?? "")) return undefined
  const limitOf = (id: string): number =>
    timings?.has(id) ? (timings.get(id)!.limitMs ?? policy.deadlineMs) : Infinity
  const { warned } = life
  if (warned && duty.claimed.includes(warned.bead) && limitOf(warned.bead) < Infinity) {
    if (!due(warned.at + policy.deadlineGraceMs)) return undefined
    const reason = `it held ${warned.bead} past its deadline of ${formatDuration(limitOf(warned.bead))}`
    const fruitful = life.claims > duty.claimed.length
    return end(reason, session.origin === "pool" ? "rest" : "fresh", {
      event: "session.deadline_killed",
      failed: true,
      fruitful,
    })
  }
  const bead = duty.claimed.find((id) => {
    const claim = session.claimed?.find((one) => one.id === id && one.at >= life.startedAt)
    return due(Math.max(claim?.at ?? life.startedAt, timings?.get(id)?.startedAt ?? 0) + limitOf(id))
  })
  if (bead === undefined) return undefined
  const reason = `${bead} is past its deadline of ${formatDuration(limitOf(bead))}`
  const text = `${reason}. Close it, or write down in its notes how far you have got: in ${formatDuration(policy.deadlineGraceMs)} this session will be stopped, and another will take it.`
  const id = `nudge-${session.id}-${session.epoch}-${session.version}`
  return {
    kind: "note",
    change: { warned: { bead, at: now, nudge: id } },
    event: "session.overdue",
    reason,
    nudge: { id, text },
  }
}
