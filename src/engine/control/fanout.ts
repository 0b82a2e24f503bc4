// `on_complete`: one copy of an expansion formula for each item in a step's output.
import { Refusal } from "../../base/errors.ts"
import { type Json, parseExact, printExact } from "../../base/json.ts"
import { Key } from "../../base/keys.ts"
import { LIMITS } from "../../base/limits.ts"
import { compileFragment } from "../../formula/index.ts"
import type { Fanout, PlanStep } from "../../formula/plan.ts"
import { inRun, outcomeOf, pick, type StepBead, revise } from "../bead.ts"
import { isBlocking } from "../edge.ts"
import { close, groupOutcome, hasFailed } from "../flow/close.ts"
import { addSteps } from "../flow/rounds.ts"
import { inheritedRoute } from "../flow/route.ts"
import type { Draft } from "../ledger/draft.ts"

export const follow = (value: Json | undefined, path: ReadonlyArray<string>): Json | undefined =>
  path.reduce<Json | undefined>(
    (at, key) =>
      typeof at === "object" && at !== null && Object.hasOwn(at, key) ? (at as Record<string, Json>)[key] : undefined,
    value,
  )

const itemsOf = (source: StepBead, forEach: string): ReadonlyArray<Json> => {
  const refuse = (problem: string): Refusal => new Refusal("invalid_argument", `Step "${source.step.ref}" ${problem}.`)
  const output = parseExact(source.metadata[Key.outputJson])
  if (output === undefined) throw refuse(`must leave JSON in ${Key.outputJson} to fan out over`)
  const items = follow(output, forEach.split(".").slice(1))
  if (!Array.isArray(items)) throw refuse(`has no list at ${forEach}`)
  if (items.length > LIMITS.steps) throw refuse(`lists more than ${LIMITS.steps} items`)
  return items as ReadonlyArray<Json>
}

/** Fills `{item}`, `{item.a.b}` and `{index}`. Text stays as it is, and other values become JSON. */
const bind = (template: string, item: Json, index: number): string =>
  template.replaceAll(/\{(?:index|item((?:\.[^.{}]+)*))\}/g, (placeholder, path: string | undefined) => {
    if (path === undefined) return String(index)
    const value = follow(item, path.split(".").slice(1))
    if (value === undefined) throw new Refusal("invalid_argument", `Item ${index + 1} has nothing for ${placeholder}.`)
    return printExact(value)
  })

const lastSteps = (steps: ReadonlyArray<PlanStep>, beads: ReadonlyArray<StepBead>): Array<string> => {
  const needed = new Set(steps.flatMap((step) => step.needs))
  return beads.filter((_, index) => !needed.has(steps[index]!.ref)).map((bead) => bead.id)
}

export const advanceFanout = (draft: Draft, control: StepBead, action: Fanout): void => {
  if (draft.members(control).length > 0) return close(draft, control, { [Key.outcome]: groupOutcome(control) })

  const sourceRef = control.step.ref.slice(0, -"-fanout".length)
  const source = draft
    .getAll(draft.needs(control.id).flatMap((edge) => (isBlocking(edge) ? edge.to : [])))
    .filter(inRun)
    .find((bead) => bead.step.ref === sourceRef)!
  if (hasFailed(source)) return close(draft, control, { [Key.outcome]: "fail" })
  const ended = outcomeOf(source)
  if (ended === "skipped" || ended === "canceled") return close(draft, control, { [Key.outcome]: ended })

  const run = draft.run(control.runId)
  const bundle = draft.recipe(run.recipe)
  const items = itemsOf(source, action.forEach)
  const sent = source.metadata[Key.routedTo] ?? source.metadata[Key.executionRoutedTo]
  const route = inheritedRoute(
    run,
    sent === undefined ? control : revise(control, { metadata: { [Key.executionRoutedTo]: sent } }),
  )
  const metadata = pick(control.metadata, Key.scopeRef, Key.onFail)
  let after: Array<string> | undefined
  items.forEach((item, index) => {
    const vars = Object.fromEntries(Object.entries(action.vars).map(([name, text]) => [name, bind(text, item, index)]))
    const target = `${sourceRef}.item.${index + 1}`
    const steps = compileFragment(bundle, { bond: action.bond, target, vars, runVars: run.settings.vars, source })
    const site = { run, owner: control.id, prefix: "", held: false, metadata, route, item: index, after }
    const beads = addSteps(draft, { ...site, nested: true }, steps)
    if (action.sequential && beads.length > 0) after = lastSteps(steps, beads)
  })
  const spawned = draft.step(control.id)
  const counted = revise(spawned, { metadata: { ...spawned.metadata, [Key.spawnedCount]: String(items.length) } })
  if (spawned.pending > 0) draft.put(counted)
  else close(draft, counted, { [Key.outcome]: "pass" })
}
