// Draws the controls of a v2 recipe: one for each fan-out, one after each member of a scope, and one at the end.
import { Key, type Metadata } from "../../base/keys.ts"
import { controlMetadata, fanoutText } from "../descriptors.ts"
import { finish } from "../placeholders.ts"
import { allSteps, FANOUT_SUFFIX, mapNeeds, mapSteps, type Step, type Steps } from "../step.ts"
import { isSpec } from "./spec.ts"

export const FINALIZE = "workflow-finalize"

const control = (after: Steps, id: string, title: string, metadata: Metadata): Step => ({
  at: after[0]!.at,
  id,
  name: id,
  title,
  metadata,
  needs: after.map((step) => step.id),
  depends_on: [],
  children: [],
})

const kindOf = (step: Step): string | undefined => step.metadata?.[Key.kind]

const fanoutAfter = (step: Step): Steps => {
  if (!step.on_complete) return []
  const { title, metadata } = fanoutText(step, step.on_complete)
  const { vars = {} } = step.on_complete
  const bindings = Object.keys(vars).length > 0 && { [Key.bondVars]: finish(JSON.stringify(vars)) }
  return [control([step], step.id + FANOUT_SUFFIX, title, { ...metadata, ...bindings, [Key.kind]: "fanout" })]
}

const isMember = (step: Step): boolean =>
  Boolean(step.metadata?.[Key.scopeRef]) && step.metadata?.[Key.scopeRole] !== "teardown" && kindOf(step) !== "scope"

const scopeCheckId = (id: string): string => `${id}-scope-check`

const scopeCheckAfter = (step: Step): Step =>
  control([step], scopeCheckId(step.id), `Finalize scope for ${step.title}`, {
    ...controlMetadata(step),
    [Key.kind]: "scope-check",
  })

/** Each step that nothing needs, and each scope. An iteration's scope is answered for by its outermost check. */
const endsOf = (steps: Steps): Steps => {
  const needed = new Set(steps.flatMap((step) => [...step.needs, ...step.depends_on]))
  const iterations = steps.filter((step) => kindOf(step) === "scope" && step.metadata?.[Key.controlFor])
  const checks = new Set(
    iterations.flatMap(({ metadata = {} }) => (metadata[Key.scopeRef] ? [] : metadata[Key.controlFor])),
  )
  return steps.filter((step) =>
    kindOf(step) === "scope"
      ? !step.metadata?.[Key.controlFor]
      : checks.has(step.id) || !(needed.has(step.id) || isSpec(step)),
  )
}

export const drawControls = (tree: Steps): Steps => {
  const all = allSteps(tree)
  const members = all.filter(isMember)
  const checked = new Set(members.map(({ id }) => id))
  const redirected = mapSteps(tree, (step) => ({
    ...mapNeeds(step, (id) => (checked.has(id) ? scopeCheckId(id) : id)),
    waits_for: step.waits_for,
  }))
  const steps = [...redirected, ...all.flatMap(fanoutAfter), ...members.map(scopeCheckAfter)]
  const ends = endsOf(allSteps(steps))
  return ends.length > 0 ? [...steps, control(ends, FINALIZE, "Finalize workflow", { [Key.kind]: FINALIZE })] : steps
}
