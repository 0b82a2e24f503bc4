// The tree that every pass takes and returns.
import type { Vars } from "./plan.ts"
import { type Place, under } from "./report.ts"
import type { StepDocument } from "./source/syntax.ts"

export interface Loop extends Omit<NonNullable<StepDocument["loop"]>, "body"> {
  readonly body: Steps
}

export interface Step extends Omit<StepDocument, "children" | "loop" | "ralph" | "labels"> {
  readonly at: Place
  /** The id as written, which stays the same in each iteration and expansion. */
  readonly name: string
  readonly title: string
  readonly needs: ReadonlyArray<string>
  readonly depends_on: ReadonlyArray<string>
  readonly children: Steps
  readonly loop?: Loop
  /** What the loops and expansions that made this step have bound. */
  readonly vars?: Vars
  /**
   * A step that a pass replaces or removes stays in the tree as a group, with what replaced it as `children`.
   * It is no work itself, but others can still need it, and what it needed still comes first.
   */
  readonly group?: "loop" | "iteration" | "expansion" | "removed"
  /** The id that a recipe draws needs of this group to, where that is not each of its loose ends. */
  readonly exit?: string
  /** On the group of an `until` loop, whose one iteration is the pattern for all. */
  readonly until?: { readonly condition: string; readonly max: number; readonly counter: string | undefined }
}

export type Steps = ReadonlyArray<Step>

/** Every key is set, even if to nothing: passes copy steps often, and a copy that gains keys is many times slower. */
export const toSteps = (documents: ReadonlyArray<StepDocument> | undefined, list: Place): Steps =>
  (documents ?? []).map((written, index): Step => {
    const at = under(list, index)
    const { id, loop, children } = written
    return {
      at,
      id,
      name: id.replace(/^\{target(\.id)?\}[-._](?=.)/, ""),
      title: written.title ?? "",
      description: written.description,
      description_file: written.description_file,
      notes: written.notes,
      type: written.type,
      priority: written.priority,
      tags: written.tags,
      metadata: written.metadata,
      assignee: written.assignee,
      needs: written.needs ?? [],
      depends_on: written.depends_on ?? [],
      waits_for: written.waits_for,
      when: written.when,
      condition: written.condition,
      expand: written.expand,
      expand_vars: written.expand_vars,
      gate: written.gate,
      concurrency: written.concurrency,
      rate: written.rate,
      exec: written.exec,
      retry: written.retry,
      check: written.check,
      timeout: written.timeout,
      on_complete: written.on_complete,
      drain: written.drain,
      children: children ? toSteps(children, under(at, "children")) : [],
      loop: loop && { ...loop, body: toSteps(loop.body, under(at, "loop", "body")) },
      vars: undefined,
    }
  })

export const asGroup = (step: Step, group: NonNullable<Step["group"]>, children: Steps): Step => {
  const { id, name, title, at, needs, depends_on, waits_for, when, gate, metadata, vars } = step
  return { id, name, title, at, needs, depends_on, waits_for, when, gate, metadata, vars, group, children }
}

export const asRemoved = (step: Step): Step => ({
  ...asGroup(step, "removed", step.children.map(asRemoved)),
  gate: undefined,
})

/** Each step, before those under it. Loop bodies are included on request: their ids are not final. */
export const allSteps = (steps: Steps, bodies: "with bodies" | "" = "", found: Array<Step> = []): Steps => {
  for (const step of steps) {
    found.push(step)
    allSteps(step.children, bodies, found)
    if (bodies && step.loop) allSteps(step.loop.body, bodies, found)
  }
  return found
}

export const withChildren = (step: Step, change: (children: Steps) => Steps): Step =>
  step.children.length === 0 ? step : { ...step, children: change(step.children) }

/** Changes each step, after those under it. */
export const mapSteps = (steps: Steps, change: (step: Step) => Step | Steps): Steps => {
  const changed: Array<Step> = []
  for (const step of steps) {
    const result = change(withChildren(step, (children) => mapSteps(children, change)))
    if ("id" in result) changed.push(result)
    else for (const replacement of result) changed.push(replacement)
  }
  return changed
}

/** The step that `waits_for = "children-of(step)"` names. */
export const spawnerOf = (step: Step): string | undefined =>
  step.waits_for === undefined ? undefined : /^children-of\((.+)\)$/s.exec(step.waits_for)?.[1]

/** The step whose children `waits_for` is about: the one that it names, or else the first that is needed. */
export const awaitedOf = (step: Step): string | undefined =>
  step.waits_for ? (spawnerOf(step) ?? step.needs[0] ?? step.depends_on[0]) : undefined

/** Each id that the step waits for, with the key and index at which it is written. */
export const needsOf = (step: Step): ReadonlyArray<readonly [id: string, key: string, index: number]> => {
  const spawner = spawnerOf(step)
  return [
    ...step.needs.map((id, index) => [id, "needs", index] as const),
    ...step.depends_on.map((id, index) => [id, "depends_on", index] as const),
    ...(spawner === undefined ? [] : [[spawner, "waits_for", 0] as const]),
  ]
}

export const mapNeeds = (step: Step, change: (id: string) => string): Step => {
  const spawner = spawnerOf(step)
  return {
    ...step,
    needs: step.needs.map(change),
    depends_on: step.depends_on.map(change),
    waits_for: spawner === undefined ? step.waits_for : `children-of(${change(spawner)})`,
  }
}

export const FANOUT_SUFFIX = "-fanout"

/** What `needs` may call a step: its id, and that of the step which its `on_complete` adds. */
export const idsOf = (step: Step): ReadonlyArray<string> =>
  step.on_complete ? [step.id, step.id + FANOUT_SUFFIX] : [step.id]
