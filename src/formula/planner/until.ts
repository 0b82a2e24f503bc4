// The action of an `until` loop, with the run's variables filled into its condition as data.
import { badValue, type Context } from "../passes/context.ts"
import { COUNTER } from "../placeholders.ts"
import type { Comparison, Loop, PlanStep, RunTest } from "../plan.ts"
import { under } from "../report.ts"
import { parseRunCondition, STEP_STATUSES } from "../run-condition.ts"
import type { Linked } from "./link.ts"
import { refsOf } from "./subjects.ts"

const filled = (test: RunTest, fill: (text: string) => string): RunTest => {
  const compare = <A extends Comparison>(comparison: A): A => ({ ...comparison, value: fill(comparison.value) })
  if (test.kind === "file") return { ...test, path: fill(test.path) }
  if (test.kind === "env") return compare(test)
  const inner = { ...compare(test.test), path: test.test.path?.map((key) => fill(key)) }
  if (test.kind === "field") return { ...test, test: inner }
  return { ...test, test: inner, quorum: typeof test.quorum === "string" ? test.quorum : compare(test.quorum) }
}

/** Why the condition could never mean what its author meant. */
const faultOf = ({ report }: Context, test: RunTest): string | undefined => {
  if (test.kind === "file" || test.kind === "env") return undefined
  const { path, value } = test.test
  if (!path && !STEP_STATUSES.some((status) => status === value))
    return `a status is one of ${STEP_STATUSES.join(", ")}, not "${value}".${report.suggest(value, STEP_STATUSES)}`
  const count = test.kind === "aggregate" && typeof test.quorum !== "string" ? test.quorum.value : "0"
  return /^\d+$/.test(count.replace(COUNTER, "1")) ? undefined : `a count is a whole number, not "${count}"`
}

export const loopOf = (
  context: Context,
  { slot, subjects }: Linked,
  body: ReadonlyArray<PlanStep>,
  filler: (text: string, ...key: ReadonlyArray<string>) => string,
): Loop => {
  const { name, at } = slot.step
  const { condition, max, counter } = slot.step.until!
  const fill = (text: string): string => filler(text, "loop", "until")
  // One that cannot be read was reported when its steps were looked for.
  const test = filled(parseRunCondition(condition) ?? { kind: "file", path: "" }, fill)
  const fault = faultOf(context, test)
  if (fault) badValue(context, under(at, "loop", "until"), `step "${name}": in loop.until, ${fault}`)
  const tested = [...subjects!.listed.flat(), ...subjects!.spawners]
  return {
    kind: "loop",
    until: fill(condition),
    test,
    subjects: refsOf(subjects!, false),
    testsBody: tested.every(({ repeater }) => repeater === slot),
    maxAttempts: max,
    body,
    counter,
  }
}
