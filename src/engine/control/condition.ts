// What a loop's condition says of some steps.
import { type Json, parseExact, printExact } from "../../base/json.ts"
import { Key } from "../../base/keys.ts"
import type { Comparison, RunTest, StepTest } from "../../formula/plan.ts"
import type { STEP_STATUSES } from "../../formula/run-condition.ts"
import { isClosed, outcomeOf } from "../bead.ts"
import { hasFailed } from "../flow/close.ts"
import { follow } from "./fanout.ts"
import type { Subject } from "./subjects.ts"

const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i

/** Values are equal if they are written alike. They are ordered as numbers if both are, and otherwise as text. */
export const compare = (actual: Json | undefined, { operator, value }: Comparison): boolean => {
  const isAbsent = actual === undefined || actual === null
  const text = isAbsent ? "" : printExact(actual)
  if (operator === "==" || operator === "!=") {
    const equal = text === value || (isAbsent && value === "null") || (NUMBER.test(value) && actual === Number(value))
    return equal === (operator === "==")
  }
  if (isAbsent || typeof actual === "boolean") return false
  const [a, b] = NUMBER.test(text) && NUMBER.test(value) ? [Number(text), Number(value)] : [text, value]
  return { "<": a < b, "<=": a <= b, ">": a > b, ">=": a >= b }[operator]
}

/** A step that its `condition` left out has no beads, and counts as skipped. */
const statusOf = (beads: Subject): (typeof STEP_STATUSES)[number] => {
  if (!beads.every(isClosed)) return beads.some(({ status }) => status === "in_progress") ? "in_progress" : "pending"
  if (beads.some(hasFailed)) return "failed"
  return beads.every((bead) => ["skipped", "canceled"].includes(outcomeOf(bead))) ? "skipped" : "complete"
}

/** The output of several steps is that of the last. */
const meets = (beads: Subject, test: StepTest): boolean => {
  const output = beads.at(-1)?.metadata[Key.outputJson]
  return compare(test.path ? follow(parseExact(output), test.path) : statusOf(beads), test)
}

export const holdsOf = (condition: Extract<RunTest, { test: StepTest }>, subjects: ReadonlyArray<Subject>): boolean => {
  const count = subjects.filter((subject) => meets(subject, condition.test)).length
  const quorum = condition.kind === "field" ? "all" : condition.quorum
  if (typeof quorum !== "string") return compare(count, quorum)
  return count > 0 && (quorum === "any" || count === subjects.length)
}
