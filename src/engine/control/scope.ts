import { Key } from "../../base/keys.ts"
import { pick, type StepBead, userData } from "../bead.ts"
import { close, groupOutcome, hasFailed } from "../flow/close.ts"
import type { Draft } from "../ledger/draft.ts"

/** Closes a scope's body once all its members have closed. (The abort itself is in `close`, with the failure.) */
export const closeScope = (draft: Draft, body: StepBead): void => {
  const own = groupOutcome(body)
  const outcome = own === "pass" && body.upsets > 0 && body.step.when === undefined ? "skipped" : own
  // In the order they closed, and failures last, so that their diagnostics are the ones that stay.
  const members = draft
    .members(body)
    .sort((a, b) => Number(hasFailed(a)) - Number(hasFailed(b)) || a.closedAt! - b.closedAt!)
  const data = Object.fromEntries(members.flatMap((member) => Object.entries(userData(member.metadata))))
  close(draft, body, { ...data, ...(outcome === "pass" && outputOf(members)), [Key.outcome]: outcome })
}

/** The last member's output, else the one output that the others agree on. */
const outputOf = (members: ReadonlyArray<StepBead>): Readonly<Record<string, string>> | undefined => {
  const producers = members.filter((member) => member.metadata[Key.outputJson])
  const last = producers.at(-1)
  const distinct = new Set(producers.map((member) => member.metadata[Key.outputJson]))
  return last && (last === members.at(-1) || distinct.size === 1) ? pick(last.metadata, Key.outputJson) : undefined
}
