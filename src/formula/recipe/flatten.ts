// Lists a recipe's steps under their full ids, with the edges between them.
import { Key } from "../../base/keys.ts"
import { gateText, stepText } from "../descriptors.ts"
import { describeCycle, order } from "../order.ts"
import type { BeadText } from "../plan.ts"
import { type Place, refusal } from "../report.ts"
import { spawnerOf, type Step, type Steps } from "../step.ts"
import { FINALIZE } from "./controls.ts"
import { isSpec } from "./spec.ts"

export interface RecipeStep extends BeadText, Pick<Step, "exec" | "when"> {
  readonly id: string
}

export interface RecipeEdge {
  readonly from: string
  readonly to: string
  readonly type: "blocks" | "waits-for" | "parent-child"
  /** JSON. */
  readonly metadata?: string | undefined
}

interface Entry {
  readonly step: RecipeStep
  readonly at: Place
  readonly localId: string
  readonly parent: string
  /** What it waits for, by local id. */
  readonly waits: ReadonlyArray<Omit<RecipeEdge, "from">>
}

const waitsOf = (step: Step): Entry["waits"] => {
  const blockers = new Set([...step.depends_on, ...step.needs, ...(step.gate ? [`gate-${step.id}`] : [])])
  const spawner = step.waits_for ? (spawnerOf(step) ?? step.needs[0]) : undefined
  const metadata = JSON.stringify({ gate: step.waits_for === "any-children" ? step.waits_for : "all-children" })
  return [
    ...[...blockers].map((to) => ({ to, type: "blocks" as const })),
    ...(spawner === undefined ? [] : [{ to: spawner, type: "waits-for" as const, metadata }]),
  ]
}

const entriesOf = (steps: Steps, parent: string): ReadonlyArray<Entry> =>
  steps.flatMap((step) => {
    const { at, exec, when } = step
    const id = `${parent}.${step.id}`
    const text = stepText(step, step.children.length > 0)
    const metadata = {
      ...text.metadata,
      ...(step.drain && { [Key.kind]: "drain" }),
      ...(isSpec(step) && { [Key.specForRef]: id.slice(0, -".spec".length) }),
    }
    const gateId = `gate-${step.id}`
    const gate = step.gate && { step: { id: `${parent}.${gateId}`, ...gateText(step) }, localId: gateId, waits: [] }
    return [
      ...(gate ? [{ ...gate, at, parent }] : []),
      { step: { id, ...text, metadata, exec, when }, localId: step.id, waits: waitsOf(step), at, parent },
      ...entriesOf(step.children, id),
    ]
  })

/** A workflow's steps come after those that they wait for. A molecule's stay as written, under their parents. */
export const flatten = (
  tree: Steps,
  root: string,
  isWorkflow: boolean,
): { readonly steps: ReadonlyArray<RecipeStep>; readonly edges: ReadonlyArray<RecipeEdge> } => {
  const entries = entriesOf(tree, root)
  const byId = new Map<string, Entry>()
  for (const entry of entries) {
    if (byId.has(entry.localId)) throw refusal(entry.at, `the name "${entry.localId}" is taken. Choose another id.`)
    byId.set(entry.localId, entry)
  }
  // A need of a step that a condition removed is not drawn.
  const drawn = ({ waits }: Entry) => waits.filter(({ to }) => byId.has(to))
  const ordering = order(entries, (entry) => drawn(entry).map(({ to }) => byId.get(to)!))
  if ("cycle" in ordering) throw refusal(ordering.cycle[0]!.at, describeCycle(ordering.cycle.map((e) => e.localId)))

  const listed = isWorkflow ? ordering.sorted : entries
  const edges = listed.flatMap((entry): ReadonlyArray<RecipeEdge> => {
    const from = entry.step.id
    const waits = drawn(entry).map((wait) => ({ ...wait, from, to: byId.get(wait.to)!.step.id }))
    if (!isWorkflow) return [{ from, to: entry.parent, type: "parent-child" }, ...waits]
    return entry.localId === FINALIZE ? [...waits, { from: root, to: from, type: "blocks" }] : waits
  })
  return { steps: listed.map(({ step }) => step), edges }
}
