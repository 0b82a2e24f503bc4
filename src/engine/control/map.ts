// A step that is done once for each item of a list. All items are made at once, and let go a few at a time.
import { checkSize } from "../../base/json.ts"
import { Key } from "../../base/keys.ts"
import type { Mapping, PlanStep } from "../../formula/plan.ts"
import { BLANK, isClosed, revise, type StepBead } from "../bead.ts"
import { ABORT, close, groupOutcome, halt } from "../flow/close.ts"
import { addSteps } from "../flow/rounds.ts"
import type { Draft } from "../ledger/draft.ts"
import { preludeOf, readPrelude } from "./prelude.ts"

/** Not those of an earlier turn. */
export const itemsOf = (draft: Draft, control: StepBead): Array<StepBead> =>
  draft.members(control).filter(({ step }) => step.round === control.details.turn)

const addItems = (draft: Draft, control: StepBead, action: Mapping): StepBead => {
  const values = (readPrelude(preludeOf(draft, control)).items ?? []).map((item) => JSON.stringify(item))
  const { name, limits } = control.step
  const { turn } = control.details
  const ref = turn === undefined ? control.step.ref : `${control.step.ref}.turn.${turn}`
  const steps = values.map((_, index): PlanStep => ({
    ref: `${ref}.item.${index + 1}`,
    name,
    title: control.title,
    description: "",
    notes: "",
    type: control.type,
    priority: control.priority,
    labels: BLANK.labels,
    assignee: "",
    metadata: BLANK.metadata,
    needs: [],
    when: "passed",
    action: action.each,
  }))
  const first = draft.step(control.runId).size + 1
  const run = draft.run(control.runId)
  const site = { run, owner: control.id, prefix: "", held: true, metadata: BLANK.metadata, route: undefined }
  addSteps(draft, { ...site, nested: true, round: turn, values, limits }, steps)
  const map = { first, count: steps.length, next: 0, held: steps.length }
  const grown = draft.step(control.id)
  return draft.put(revise(grown, { details: { ...grown.details, map } }))
}

/** Items are found by their ids, so that this costs the same however many there are. */
const letGo = (draft: Draft, control: StepBead, width: number): void => {
  const map = { ...control.details.map! }
  while (map.next < map.count && control.pending - map.held < width) {
    const room = Math.min(width - control.pending + map.held, map.count - map.next)
    const ids = Array.from({ length: room }, (_, index) => `${control.runId}.${map.first + map.next + index}`)
    for (const item of draft.getAll(ids)) {
      if (isClosed(item) || item.stage !== "held") continue
      draft.agenda.push(draft.put(revise(item, { stage: "waiting" })).id)
      map.held--
    }
    map.next += room
  }
  if (map.next !== control.details.map!.next) draft.put(revise(control, { details: { ...control.details, map } }))
}

/** Items that are under way finish, and those that are not are skipped. */
const giveUp = (draft: Draft, control: StepBead): void => {
  const map = control.details.map!
  if (map.next === map.count) return
  draft.put(revise(control, { details: { ...control.details, map: { ...map, next: map.count } } }))
  const held = draft.members(control).filter((item) => item.stage === "held")
  draft.each(held, (item) => draft.dependents(item.id))
  for (const item of held) halt(draft, item, ABORT)
}

export const advanceMap = (draft: Draft, open: StepBead, action: Mapping): void => {
  const control = open.details.map ? open : addItems(draft, open, action)
  if (control.pending > 0) {
    const stops = control.failures > 0 && !draft.run(control.runId).settings.keepGoing
    return stops ? giveUp(draft, control) : letGo(draft, control, action.width ?? Infinity)
  }
  const outcome = groupOutcome(control)
  if (outcome !== "pass") return close(draft, control, { [Key.outcome]: outcome })
  const items = itemsOf(draft, control).sort((a, b) => a.step.item! - b.step.item!)
  const output = `[${items.map((item) => item.metadata[Key.outputJson] ?? "null").join(",")}]`
  close(draft, control, { [Key.outcome]: "pass", [Key.outputJson]: checkSize("The list of results", output) })
}
