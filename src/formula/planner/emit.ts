// Turns linked steps into the steps of a plan, with the run's variables filled in.
import { Key } from "../../base/keys.ts"
import { awaitText, fanoutText, gateText, onItemFailure, stepText } from "../descriptors.ts"
import type { Context } from "../passes/context.ts"
import { locateScript, millisOf } from "../passes/settle.ts"
import { finish, mapValues, own } from "../placeholders.ts"
import { type Action, type Backoff, type BeadText, type Exec, type Mapping, type PlanStep } from "../plan.ts"
import { under } from "../report.ts"
import { FANOUT_SUFFIX, type Step } from "../step.ts"
import { mapTexts } from "../texts.ts"
import { refOf, type Slot } from "./layout.ts"
import type { Linked } from "./link.ts"
import { refsOf } from "./subjects.ts"
import { loopOf } from "./until.ts"

const MOST_DRAIN_UNITS = 100
/** Without `max_backoff`, delays grow to this, or to the first delay if that is longer. */
const USUAL_MAX_BACKOFF_MS = 5 * 60_000

/** Prose may quote a template of some other tool. Anywhere else, a placeholder that is left over is a mistake. */
const mayStayUnfilled = ([key, name]: ReadonlyArray<string>): boolean =>
  key === "metadata" ? name !== Key.runTarget : ["description", "notes", "tags", "expand_vars"].includes(key!)

const unfilled = ({ formula, report }: Context, name: string): string =>
  name === "convoy_id" || name === "issue"
    ? "Start the formula on a bead or a convoy."
    : (formula.vars.has(name) ? "" : report.suggest(name, formula.vars.keys()).trim()) ||
      `Give it with --var ${name}=VALUE.`

const filler =
  (context: Context, step: Step, vars: Step["vars"]) =>
  (text: string, ...key: ReadonlyArray<string>): string => {
    const lookup = (name: string) => {
      const value = own(vars, name) ?? own(context.vars, name)
      if (value !== undefined || mayStayUnfilled(key)) return value
      const problem = `${key.join(".")} uses variable "${name}", which has no value. ${unfilled(context, name)}`
      context.report.error(under(step.at, ...key, name), `step "${step.name}": ${problem}`)
      return undefined
    }
    return finish(text, context.budget.text(step.at, text)(lookup))
  }

const fillStep = (context: Context, step: Step): Step => {
  const ofRun = (name: string) => own(context.vars, name)
  const vars = step.vars && mapValues(step.vars, (value) => finish(value, context.budget.text(step.at, value)(ofRun)))
  const filled = mapTexts(step, filler(context, step, vars))
  return { ...filled, vars: vars && Object.keys(vars).length > 0 ? vars : undefined }
}

const execOf = (context: Context, step: Step): Exec | undefined => {
  if (!step.exec) return undefined
  const { command, timeout, cwd, env } = step.exec
  return { command, timeoutMs: millisOf(context, step, timeout, "exec", "timeout"), cwd: cwd || undefined, env }
}

const backoffOf = (context: Context, step: Step): Backoff | undefined => {
  const initialMs = millisOf(context, step, step.retry?.backoff, "retry", "backoff")
  const maxMs = millisOf(context, step, step.retry?.max_backoff, "retry", "max_backoff")
  return initialMs ? { initialMs, maxMs: maxMs ?? Math.max(initialMs, USUAL_MAX_BACKOFF_MS) } : undefined
}

const actionOf = (context: Context, step: Step, body: ReadonlyArray<PlanStep> | undefined): Action => {
  const { check, retry, drain } = step
  const exec = execOf(context, step)
  if (check) {
    const { mode, path = "", timeout } = check.check
    return {
      kind: "check",
      maxAttempts: check.max_attempts,
      path: mode === "handler" ? undefined : locateScript(context, step, path),
      timeoutMs:
        millisOf(context, step, timeout, "check", "check", "timeout") ??
        millisOf(context, step, step.timeout, "timeout"),
      exec,
      body,
    }
  }
  if (retry) {
    const { max_attempts: maxAttempts, on_exhausted: onExhausted = "hard_fail" } = retry
    return { kind: "retry", maxAttempts, onExhausted, backoff: backoffOf(context, step), exec }
  }
  if (drain)
    return {
      kind: "drain",
      formula: drain.formula,
      context: drain.context ?? "separate",
      exclusive: drain.member_access === "exclusive",
      maxUnits: drain.max_units ?? MOST_DRAIN_UNITS,
      onItemFailure: onItemFailure(drain),
      continuationGroup: drain.continuation_group || undefined,
    }
  return step.metadata?.[Key.kind] === "scope" ? { kind: "scope" } : { kind: "work", exec }
}

type Content = Pick<PlanStep, "name" | "action"> & { readonly text: BeadText }

const gateOf = (context: Context, step: Step): Content => {
  const { type = "", id = "", timeout, on_timeout: stated = "fail" } = step.gate!
  const timeoutMs = millisOf(context, step, timeout, "gate", "timeout")
  const onTimeout = type === "timer" ? "continue" : stated
  const action = { kind: "gate", type, id, timeoutMs, onTimeout, step: finish(step.name) } as const
  return { text: gateText(step), name: `gate-${step.name}`, action }
}

const limitsOf = (context: Context, step: Step): PlanStep["limits"] => {
  const { concurrency, rate } = step
  if (!rate) return concurrency && [concurrency]
  const { per, ...rest } = rate
  return [
    ...(concurrency ? [concurrency] : []),
    { ...rest, periodMs: millisOf(context, step, per || "0", "rate", "per") },
  ]
}

/** The library's builder marks the steps that have no spelling in a file. */
const shaped = ({ metadata }: Step, action: Action): Action => {
  const each = metadata?.[Key.child] ? ({ kind: "child" } as const) : action
  const width = metadata?.[Key.mapWidth]
  return width === undefined ? each : { kind: "map", width: Number(width) || undefined, each: each as Mapping["each"] }
}

const fanoutOf = (step: Step, source: string): Content => {
  const { for_each: forEach, bond, vars = {}, sequential = false } = step.on_complete!
  return {
    text: fanoutText(step, step.on_complete!),
    name: step.name + FANOUT_SUFFIX,
    action: { kind: "fanout", source, forEach, bond, vars, sequential },
  }
}

const awaitOf = (step: Step, { ref, subjects }: Linked): Content => {
  const mode = step.waits_for === "any-children" ? "any" : "all"
  const action = { kind: "await", mode, ref: finish(ref), ...refsOf(subjects!, true) } as const
  return { text: awaitText({ ...step, id: finish(step.name) }), name: `await-${step.name}`, action }
}

const contentOf = (context: Context, step: Step, item: Linked, body: ReadonlyArray<PlanStep> | undefined): Content => {
  const { slot, role } = item
  if (role === "gate") return gateOf(context, step)
  if (role === "await") return awaitOf(step, item)
  if (role === "fanout") return fanoutOf(step, finish(refOf(slot)))
  const action = step.until
    ? loopOf(context, item, body ?? [], filler(context, step, step.vars))
    : shaped(step, actionOf(context, step, body))
  return { text: stepText(step, slot.isParent), name: step.name, action }
}

/** Told of each step that names a formula for later, with its variables filled. */
export type OnDeferred = (step: Step) => void

export const emit = (
  context: Context,
  linked: ReadonlyArray<Linked>,
  onDeferred?: OnDeferred,
): ReadonlyArray<PlanStep> => {
  const lists = new Map<Slot | undefined, Array<PlanStep>>([[undefined, []]])
  for (const { slot } of linked) if (!lists.has(slot.repeater)) lists.set(slot.repeater, [])

  for (const item of linked) {
    const { slot, role, ref, needs, when, scope, teardownOf } = item
    // The title of a gated group is never shown, so it need not be complete.
    const step = fillStep(context, slot.step.group ? { ...slot.step, title: "" } : slot.step)
    if (role === "step" && (step.on_complete || step.drain)) onDeferred?.(step)
    const { text, name, action } = contentOf(context, step, item, lists.get(slot))
    lists.get(slot.repeater)!.push({
      ref: finish(ref),
      name: finish(name),
      title: text.title,
      description: text.description,
      notes: text.notes,
      type: text.type,
      priority: text.priority,
      labels: text.labels,
      assignee: text.assignee,
      metadata: text.metadata,
      action,
      limits: role === "step" ? limitsOf(context, step) : undefined,
      needs: needs.map((need) => finish(need)),
      when,
      scope: scope && finish(scope),
      teardownOf: teardownOf && finish(teardownOf),
      parent: slot.parent && finish(refOf(slot.parent)),
      vars: step.vars,
    })
  }
  return lists.get(undefined)!
}
