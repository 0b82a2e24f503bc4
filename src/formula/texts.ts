import { mapValues } from "./placeholders.ts"
import type { Vars } from "./plan.ts"
import type { Step } from "./step.ts"

/** Changes each of the step's own texts that can hold a placeholder, apart from ids and a shell command. */
export const mapTexts = (step: Step, change: (text: string, ...key: ReadonlyArray<string>) => string): Step => {
  const text = <A extends string | undefined>(value: A, ...key: ReadonlyArray<string>) =>
    (value ? change(value, ...key) : value) as A
  const table = (values: Vars | undefined, ...key: ReadonlyArray<string>) =>
    values && mapValues(values, (value, name) => change(value, ...key, name))
  const { gate, concurrency, rate, exec, retry, check, on_complete, drain, loop } = step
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
      on_timeout: gate.on_timeout,
    },
    concurrency: concurrency && { ...concurrency, key: text(concurrency.key, "concurrency", "key") },
    rate: rate && { ...rate, key: text(rate.key, "rate", "key"), per: text(rate.per, "rate", "per") },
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
