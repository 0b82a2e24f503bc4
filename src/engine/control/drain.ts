// `drain`: one workflow of its own for each member of the input convoy.
import { Refusal } from "../../base/errors.ts"
import { parseJson } from "../../base/json.ts"
import { Key, type Metadata } from "../../base/keys.ts"
import { LIMITS } from "../../base/limits.ts"
import { compilePlan } from "../../formula/index.ts"
import type { Drain } from "../../formula/plan.ts"
import { type Bead, isClosed, omit, outcomeOf, type StepBead, revise } from "../bead.ts"
import { convoyMembers, createConvoy } from "../beads/convoy.ts"
import { isBlocking } from "../edge.ts"
import { close, groupOutcome, hasFailed } from "../flow/close.ts"
import { inheritedRoute } from "../flow/route.ts"
import { addRun } from "../flow/start.ts"
import type { Draft } from "../ledger/draft.ts"

const DEEPEST = 8
/** Nested drains multiply, and each item has a run's limit to itself. */
const MOST_WRITES = 8 * LIMITS.steps

const blockersOf = (draft: Draft, id: string): Array<string> =>
  draft.needs(id).flatMap((edge) => (isBlocking(edge) ? edge.to : []))

/** Each member after those that block it, and otherwise in the convoy's order. */
const inDependencyOrder = (draft: Draft, members: ReadonlyArray<Bead>): Array<string> => {
  const unplaced = new Set(members.map((member) => member.id))
  draft.each(members, (member) => draft.needs(member.id))
  const place = (id: string): Array<string> =>
    unplaced.delete(id) ? [...blockersOf(draft, id).flatMap(place), id] : []
  return members.flatMap((member) => place(member.id))
}

const manifestOf = (control: Bead): Array<string> | undefined =>
  (parseJson(control.metadata[Key.drainManifest]) as { rows: Array<{ member_id: string }> } | undefined)?.rows.map(
    (row) => row.member_id,
  )

export const advanceDrain = (draft: Draft, control: StepBead, action: Drain): void => {
  const manifest = manifestOf(control)
  if (control.stage !== "started")
    return finish(draft, control, manifest ?? [], { [Key.outcome]: groupOutcome(control) })
  if (!manifest) return freeze(draft, control, action)

  const items = draft.members(control)
  const allPassed = items.every((item) => outcomeOf(item) === "pass")
  const stops = !allPassed && action.onItemFailure === "skip_remaining"
  if (stops || items.length === manifest.length)
    return finish(draft, control, manifest, { [Key.outcome]: allPassed ? "pass" : "fail" })
  const upTo = action.context === "shared" ? items.length + 1 : manifest.length
  for (let index = items.length; index < upTo; index++) addItem(draft, control, action, manifest, index)
}

/** Fixes which members will be worked on. */
const freeze = (draft: Draft, control: StepBead, action: Drain): void => {
  const convoy = draft.get(control.runId).metadata[Key.inputConvoyId]
  if (convoy === undefined) throw new Refusal("invalid_argument", `Step "${control.step.ref}" has no convoy to drain.`)
  const members = convoyMembers(draft, convoy).filter((member) => !isClosed(member))
  const refuse = (reason: string): void =>
    finish(draft, control, [], { [Key.outcome]: "fail", [Key.failureClass]: "hard", [Key.failureReason]: reason })
  if (members.length > action.maxUnits) return refuse("limit_exceeded")
  if (action.exclusive) {
    if (members.some((member) => member.metadata[Key.drainReservation])) return refuse("exclusive_reservation_failed")
    for (const member of members)
      draft.put(revise(member, { metadata: { ...member.metadata, [Key.drainReservation]: control.id } }))
  }
  const rows = inDependencyOrder(draft, members).map((id, index) => ({ index, member_id: id }))
  const metadata = { ...control.metadata, [Key.drainManifest]: JSON.stringify({ rows }), [Key.drainState]: "expanded" }
  advanceDrain(draft, draft.put(revise(control, { metadata })), action)
}

const addItem = (
  draft: Draft,
  control: StepBead,
  action: Drain,
  manifest: ReadonlyArray<string>,
  index: number,
): void => {
  const run = draft.run(control.runId)
  const bundle = draft.recipe(run.recipe)
  const member = draft.get(manifest[index]!)
  const ancestors = [...(run.settings.ancestors ?? []), run.id]
  if (ancestors.length > DEEPEST || draft.journal.length > MOST_WRITES) {
    const problem =
      ancestors.length > DEEPEST
        ? `Drains are nested more than ${DEEPEST} deep`
        : "Its items make too many beads at once"
    throw new Refusal("limit_exceeded", `${problem}. Does "${action.formula}" drain itself?`)
  }
  // Unique by construction, so a hundred items need no look-ups.
  const id = `${control.id}-${index + 1}`
  const convoy = createConvoy(draft, {
    id: `${id}-convoy`,
    title: `Drain unit for ${member.id}`,
    members: [member.id],
    synthetic: true,
  })
  const injected = { ...run.settings.vars, convoy_id: convoy.id, issue: member.id }
  // In a nested drain, the item around this one has waited for the member's blockers already.
  const blockers = (ancestors.length > 1 ? [] : blockersOf(draft, member.id)).map((blocker) =>
    manifest.includes(blocker) ? `${control.id}-${manifest.indexOf(blocker) + 1}` : blocker,
  )
  addRun(draft, {
    id,
    bundle,
    plan: compilePlan(bundle, { formula: action.formula, injected }),
    priority: control.priority,
    metadata: { [Key.drainMemberId]: member.id, [Key.drainIndex]: String(index) },
    inputConvoy: convoy.id,
    owner: control.id,
    // A bead that waits for this very run would never let the item start.
    after: [...new Set(blockers)].filter((blocker) => blocker !== run.id),
    regardless: run.settings.keepGoing,
    settings: {
      ...run.settings,
      closes: undefined,
      ancestors,
      routes: run.settings.routes && { ...run.settings.routes, fallback: inheritedRoute(run, control) },
      continuationGroup:
        action.context === "shared"
          ? ["drain", control.id, action.continuationGroup].filter(Boolean).join(":")
          : undefined,
    },
  })
  const owner = draft.step(control.id)
  draft.put(revise(owner, { pending: owner.pending + 1 }))
  // In a shared drain the blocker's item has closed already, so its failure is passed on here.
  const failedBefore = draft.getAll(blockers).filter((bead) => bead.step?.owner === control.id && isClosed(bead))
  const upsets = failedBefore.filter((item) => hasFailed(item) || item.upsets > 0).length
  if (upsets > 0) draft.put(revise(draft.get(id), { upsets }))
}

const finish = (draft: Draft, control: StepBead, manifest: ReadonlyArray<string>, result: Metadata): void => {
  for (const member of draft.findAll(manifest)) {
    if (member?.metadata[Key.drainReservation] !== control.id) continue
    draft.put(revise(member, { metadata: omit(member.metadata, Key.drainReservation) }))
  }
  close(draft, control, { ...result, [Key.drainState]: result[Key.outcome] === "pass" ? "succeeded" : "failed" })
}
