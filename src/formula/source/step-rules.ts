// What one step must satisfy beyond its shape.
import { Key } from "../../base/keys.ts"
import { parseStepCondition } from "../conditions.ts"
import { environmentName } from "../placeholders.ts"
import { type Report, under } from "../report.ts"
import { parseRunCondition, RUN_CONDITION_FORM } from "../run-condition.ts"
import { spawnerOf, type Step } from "../step.ts"

type Feature = keyof Step
type Fault = (problem: string, ...key: ReadonlyArray<string>) => void

const CONFLICTS: ReadonlyArray<readonly [Feature, ReadonlyArray<Feature>]> = [
  ["drain", ["assignee", "expand", "gate", "loop", "on_complete", "check", "retry", "children", "exec"]],
  ["check", ["loop", "on_complete", "gate", "expand", "assignee", "retry"]],
  ["retry", ["loop", "on_complete", "gate", "expand", "children"]],
  ["concurrency", ["assignee", "children", "loop", "expand", "drain"]],
  ["rate", ["assignee", "children", "loop", "expand", "drain"]],
  ["exec", ["assignee", "children", "loop", "expand"]],
]

const BUILDER_KEYS = [Key.child, Key.mapWidth, Key.preludeFor]

const ENGINE_KINDS = new Set(
  "workflow wisp spec run retry retry-run retry-eval ralph check fanout drain scope-check workflow-finalize".split(" "),
)

const has = (step: Step, feature: Feature): boolean =>
  feature === "children" ? step.children.length > 0 : Boolean(step[feature])

const checkCombinations = (step: Step, inMemory: boolean, fault: Fault): void => {
  // The engine can gate or fan out a step that has rounds. Only formulas that other implementations can read may not.
  const isOurs = inMemory || step.exec !== undefined
  for (const [feature, others] of CONFLICTS)
    for (const other of has(step, feature) ? others : []) {
      const allowed = isOurs && feature !== "drain" && (other === "gate" || other === "on_complete")
      if (has(step, other) && !allowed) fault(`${feature} cannot be combined with ${other}`, other)
    }
  if (step.timeout && !step.check)
    fault(`timeout limits a check script, and there is no check.${step.exec ? " Use exec.timeout." : ""}`, "timeout")
  if (step.retry?.max_backoff && !step.retry.backoff) fault("retry.max_backoff needs retry.backoff", "retry")
}

const checkLoop = ({ count, range, until, max, body }: NonNullable<Step["loop"]>, fault: Fault): void => {
  if (body.length === 0) fault("loop.body must have at least one step", "loop", "body")
  if ([count, range, until].filter(Boolean).length !== 1) fault("a loop takes one of count, range and until", "loop")
  if (until && !max) fault("a loop with until needs max, the most times it may run", "loop", "max")
  if (until && !parseRunCondition(until.replace(/(?<!\{)\{[\w.]+\}/g, "1")))
    fault(`loop.until must be ${RUN_CONDITION_FORM}, not "${until}"`, "loop", "until")
}

const checkJudge = ({ mode, path }: NonNullable<Step["check"]>["check"], inMemory: boolean, fault: Fault): void => {
  if (inMemory && mode === "handler") return
  if (mode !== "exec") fault(`check.check.mode must be "exec", not "${mode}"`, "check", "check", "mode")
  if (!path) fault("check.check.path is required: it names the script", "check", "check", "path")
}

const checkDrain = (drain: NonNullable<Step["drain"]>, fault: Fault): void => {
  const shared = drain.context === "shared"
  if (drain.formula.includes("{{")) fault("drain.formula cannot hold a variable", "drain", "formula")
  if (shared && !drain.item?.single_lane) fault("a shared drain needs item.single_lane = true", "drain", "item")
  if (!shared && drain.continuation_group)
    fault('drain.continuation_group needs context = "shared"', "drain", "continuation_group")
}

const checkFanout = ({ for_each, parallel, sequential }: NonNullable<Step["on_complete"]>, fault: Fault): void => {
  if (!for_each.startsWith("output."))
    fault(
      `on_complete.for_each must start with "output.". Did you mean "output.${for_each}"?`,
      "on_complete",
      "for_each",
    )
  if (parallel && sequential) fault("on_complete cannot be both parallel and sequential", "on_complete", "sequential")
}

/** A value pasted into a shell string could run as code. */
export const shellAdvice = (placeholder: string, name: string): string =>
  `a shell command cannot hold ${placeholder}. Write "$${environmentName(name)}", or give the command as a list.`

const checkCommand = ({ command }: NonNullable<Step["exec"]>, fault: Fault): void => {
  const variable = typeof command === "string" ? /\{\{([A-Za-z_]\w*)\}\}/.exec(command) : null
  if (variable) fault(shellAdvice(variable[0], variable[1]!), "exec", "command")
  if (!command[0]) fault("exec.command must name a program", "exec", "command")
}

const checkGate = (step: Step, gate: NonNullable<Step["gate"]>, inMemory: boolean, fault: Fault): void => {
  const { type, timeout, on_timeout: result } = gate
  if (result === undefined) return
  if (type === "timer") fault("a timer always continues, so it takes no on_timeout", "gate", "on_timeout")
  else if (!timeout && !inMemory) fault("gate.on_timeout needs gate.timeout", "gate", "on_timeout")
  else if (result === "skip" && (step.loop || step.expand || (has(step, "children") && !step.check)))
    fault('on_timeout = "skip" is for a single step, not one with children, loop or expand', "gate", "on_timeout")
}

const checkKind = (step: Step, kind: string, fault: Fault): void => {
  const control = (["drain", "check", "retry", "exec"] as const).find((feature) => step[feature])
  if (ENGINE_KINDS.has(kind))
    fault(`only the engine sets ${Key.kind} = "${kind}". A formula may set scope or cleanup.`, "metadata", Key.kind)
  else if (control === "drain" || (control && kind === "scope"))
    fault(`${control} cannot be combined with ${Key.kind} = "${kind}"`, "metadata", Key.kind)
}

export const checkStep = (step: Step, inMemory: boolean, report: Report): void => {
  const fault: Fault = (problem, ...key) => report.error(under(step.at, ...key), `step "${step.id}": ${problem}`)
  const { condition, waits_for, metadata } = step
  if (step.id && !step.title && !step.expand) fault("title is required", "title")
  if (condition?.trim() && !parseStepCondition(condition))
    fault(`condition must be {{x}}, !{{x}}, {{x}} == value or {{x}} != value, not "${condition}"`, "condition")
  if (waits_for && !spawnerOf(step) && waits_for !== "all-children" && waits_for !== "any-children")
    fault(`waits_for must be all-children, any-children or children-of(step), not "${waits_for}"`, "waits_for")
  checkCombinations(step, inMemory, fault)
  if (step.loop) checkLoop(step.loop, fault)
  if (step.check) checkJudge(step.check.check, inMemory, fault)
  if (step.drain) checkDrain(step.drain, fault)
  if (step.on_complete) checkFanout(step.on_complete, fault)
  if (step.exec) checkCommand(step.exec, fault)
  if (metadata?.[Key.kind]) checkKind(step, metadata[Key.kind]!, fault)

  if (step.gate) checkGate(step, step.gate, inMemory, fault)
  const reserved = inMemory ? undefined : BUILDER_KEYS.find((key) => metadata?.[key] !== undefined)
  if (reserved) fault(`only the library sets ${reserved}`, "metadata", reserved)

  if (step.gate?.type === "timer" && !step.gate.timeout && !inMemory)
    report.warn(under(step.at, "gate"), `step "${step.id}": a timer with no timeout holds until someone closes it`)
  const replacedBy = step.loop ? "loop" : step.expand ? "expand" : undefined
  for (const feature of replacedBy ? (["children", "on_complete", "expand"] as const) : [])
    if (feature !== replacedBy && has(step, feature))
      report.warn(under(step.at, feature), `step "${step.id}": ${feature} has no effect beside ${replacedBy}`)
}
