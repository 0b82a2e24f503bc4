// The tree that every pass takes and returns.
import { mapValues } from "./placeholders.ts"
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
}

export type Steps = ReadonlyArray<Step>

export const toSteps = (documents: ReadonlyArray<StepDocument> | undefined, list: Place): Steps =>
  (documents ?? []).map((document, index): Step => {
    const at = under(list, index)
    const { id, loop, children } = document
    return {
      ...document,
      at,
      name: id.replace(/^\{target(\.id)?\}[-._](?=.)/, ""),
      title: document.title ?? "",
      needs: document.needs ?? [],
      depends_on: document.depends_on ?? [],
      children: children ? toSteps(children, under(at, "children")) : [],
      loop: loop && { ...loop, body: toSteps(loop.body, under(at, "loop", "body")) },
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
export const mapSteps = (steps: Steps, change: (step: Step) => Step | Steps): Steps =>
  steps.flatMap((step) => change(withChildren(step, (children) => mapSteps(children, change))))

/** The step that `waits_for = "children-of(step)"` names. */
export const spawnerOf = (step: Step): string | undefined =>
  step.waits_for === undefined ? undefined : /^children-of\((.+)\)$/s.exec(step.waits_for)?.[1]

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

/** Changes each of the step's own texts that can hold a placeholder, apart from ids and a shell command. */
export const mapTexts = (step: Step, change: (text: string, ...key: ReadonlyArray<string>) => string): Step => {
  const text = <A extends string | undefined>(value: A, ...key: ReadonlyArray<string>) =>
    (value ? change(value, ...key) : value) as A
  const table = (values: Vars | undefined, ...key: ReadonlyArray<string>) =>
    values && mapValues(values, (value, name) => change(value, ...key, name))
  const { gate, exec, retry, check, on_complete, drain, loop } = step
  return {
    ...step,
    title: text(step.title, "title"),
    description: text(step.description, "description"),
    notes: text(step.notes, "notes"),
    assignee: text(step.assignee, "assignee"),
    tags: step.tags?.map((tag) => text(tag, "tags")),
    metadata: table(step.metadata, "metadata"),
    expand: text(step.expand, "expand"),
    expand_vars: table(step.expand_vars, "expand_vars"),
    timeout: text(step.timeout, "timeout"),
    gate: gate && {
      type: text(gate.type, "gate", "type"),
      id: text(gate.id, "gate", "id"),
      timeout: text(gate.timeout, "gate", "timeout"),
    },
    exec: exec && {
      command:
        typeof exec.command === "string" ? exec.command : exec.command.map((word) => text(word, "exec", "command")),
      timeout: text(exec.timeout, "exec", "timeout"),
      cwd: text(exec.cwd, "exec", "cwd"),
      env: table(exec.env, "exec", "env"),
    },
    retry: retry && {
      ...retry,
      backoff: text(retry.backoff, "retry", "backoff"),
      max_backoff: text(retry.max_backoff, "retry", "max_backoff"),
    },
    check: check && {
      ...check,
      check: {
        mode: check.check.mode,
        path: text(check.check.path, "check", "check", "path"),
        timeout: text(check.check.timeout, "check", "check", "timeout"),
      },
    },
    on_complete: on_complete && {
      ...on_complete,
      for_each: text(on_complete.for_each, "on_complete", "for_each"),
      bond: text(on_complete.bond, "on_complete", "bond"),
      vars: table(on_complete.vars, "on_complete", "vars"),
    },
    drain: drain && { ...drain, continuation_group: text(drain.continuation_group, "drain", "continuation_group") },
    loop: loop && { ...loop, range: text(loop.range, "loop", "range"), until: text(loop.until, "loop", "until") },
  }
}

export const visitTexts = (step: Step, visit: (text: string, ...key: ReadonlyArray<string>) => void): void => {
  mapTexts(step, (text, ...key) => {
    visit(text, ...key)
    return text
  })
}
