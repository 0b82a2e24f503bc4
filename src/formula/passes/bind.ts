// Copies steps with the `{name}` placeholders of one loop iteration or expansion filled in.
import { type Lookup, own, substitute } from "../placeholders.ts"
import type { Vars } from "../plan.ts"
import { under } from "../report.ts"
import { shellAdvice } from "../source/step-rules.ts"
import { type Step, withChildren } from "../step.ts"
import { mapTexts } from "../texts.ts"
import type { Context } from "./context.ts"

export interface Binding {
  /** Filled in both spellings, and kept on each step for its conditions and its command's environment. */
  readonly vars: Vars
  /** Filled only in single braces, such as `{target}`. */
  readonly builtIn?: Vars | undefined
  /** What the step that is being replaced had bound. */
  readonly outer: Vars | undefined
}

/** In `on_complete.vars` these belong to the fan-out. */
const ITEM_NAMES = /^(index|item(\..+)?)$/
/** `${NAME}` is the shell's own. */
const SHELL_PLACEHOLDER = /(?<![${])\{([\w.]+)\}/g

export const lookupIn =
  ({ vars, builtIn }: Binding): Lookup =>
  (name) =>
    own(builtIn, name) ?? own(vars, name)

const checkShellCommand = ({ report }: Context, step: Step, command: string, binding: Binding): void => {
  for (const [written, name = ""] of command.matchAll(SHELL_PLACEHOLDER)) {
    if (lookupIn(binding)(name) === undefined) continue
    const advice = own(binding.builtIn, name)
      ? `a shell command cannot hold ${written}. Pass it in exec.env, or give the command as a list.`
      : shellAdvice(written, name)
    report.error(under(step.at, "exec", "command"), `step "${step.name}": ${advice}`)
  }
}

/** An inner loop's variable hides an outer one of the same name. */
const hiding = (binding: Binding, name: string | undefined): Binding =>
  name === undefined || own(binding.vars, name) === undefined
    ? binding
    : { ...binding, vars: Object.fromEntries(Object.entries(binding.vars).filter(([key]) => key !== name)) }

export const bind = (context: Context, step: Step, binding: Binding): Step => {
  if (typeof step.exec?.command === "string") checkShellCommand(context, step, step.exec.command, binding)
  const single = lookupIn(binding)
  const bound = mapTexts(step, (text, key) => {
    const paid = context.budget.text(step.at, text)
    const lookup: Lookup = key === "on_complete" ? (name) => (ITEM_NAMES.test(name) ? undefined : single(name)) : single
    return substitute(
      text,
      paid(lookup),
      paid((name) => own(binding.vars, name)),
    )
  })
  const { loop } = bound
  return {
    ...withChildren(bound, (children) => children.map((child) => bind(context, child, binding))),
    vars: binding.outer || step.vars ? { ...binding.outer, ...step.vars, ...binding.vars } : binding.vars,
    loop: loop && { ...loop, body: loop.body.map((inner) => bind(context, inner, hiding(binding, loop.var))) },
  }
}
