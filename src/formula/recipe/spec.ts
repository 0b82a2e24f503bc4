// The `<step>.spec` entry of a recipe, which holds a step with rounds as JSON.
// One spec can be quoted inside another, so the text is fixed to the byte: order of keys, omissions and escapes.
import { Key } from "../../base/keys.ts"
import type { Vars } from "../plan.ts"
import type { Step } from "../step.ts"

const isEmpty = (value: unknown): boolean =>
  value === "" || value === false || (typeof value === "object" && value !== null && Object.keys(value).length === 0)

const omitEmpty = (fields: object | undefined): object | undefined =>
  fields && Object.fromEntries(Object.entries(fields).filter(([, value]) => !isEmpty(value)))

const sorted = (vars: Vars | undefined): Vars | undefined =>
  vars && Object.fromEntries(Object.entries(vars).sort(([a], [b]) => (a < b ? -1 : 1)))

const fieldsOf = (step: Step): object | undefined => {
  const { check, retry, on_complete } = step
  return omitEmpty({
    id: step.id,
    title: step.title,
    description: step.description,
    notes: step.notes,
    type: step.type,
    priority: step.priority,
    labels: step.tags,
    metadata: sorted(step.metadata),
    depends_on: step.depends_on,
    needs: step.needs,
    waits_for: step.waits_for,
    assignee: step.assignee,
    expand_vars: sorted(step.expand_vars),
    condition: step.condition,
    children: step.children.map(fieldsOf),
    gate: omitEmpty(step.gate),
    on_complete: omitEmpty(on_complete),
    ralph: check && { max_attempts: check.max_attempts, check: omitEmpty(check.check) },
    retry: retry && { max_attempts: retry.max_attempts, ...(omitEmpty(retry) as object) },
    drain: omitEmpty(step.drain),
    timeout: step.timeout,
    exec: step.exec,
    when: step.when,
  })
}

export const isSpec = (step: Step): boolean => step.metadata?.[Key.kind] === "spec"

export const specOf = (step: Step): Step => ({
  at: step.at,
  id: `${step.id}.spec`,
  name: step.name,
  title: `Step spec for ${step.title}`,
  type: "spec",
  description: JSON.stringify(fieldsOf(step)).replace(
    /[<>&\u2028\u2029]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  ),
  metadata: { [Key.kind]: "spec", [Key.specFor]: step.id, [Key.specForRef]: step.id },
  needs: [],
  depends_on: [],
  children: [],
})
