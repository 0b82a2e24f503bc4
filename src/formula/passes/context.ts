import type { Budget } from "../budget.ts"
import type { Bundle } from "../bundle.ts"
import type { Formula } from "../formula.ts"
import { COUNTER, type Lookup, own, seal } from "../placeholders.ts"
import type { Vars } from "../plan.ts"
import type { Place, Report } from "../report.ts"
import type { Step } from "../step.ts"

export interface Context {
  readonly bundle: Bundle
  readonly formula: Formula
  /** The run's variables. They are not sealed. */
  readonly vars: Vars
  /** A trial compiles a bond before there is an item, with stand-ins for the item's values. */
  readonly purpose: "run" | "show" | "trial"
  readonly report: Report
  readonly budget: Budget
}

/** The variables that a step can see, ready to be put into a text. */
export const scopeOf =
  ({ vars }: Context, step: Pick<Step, "vars">): Lookup =>
  (name) => {
    const ofRun = own(vars, name)
    return own(step.vars, name) ?? (ofRun && seal(ofRun))
  }

/** Reports a problem that other values of the variables might not have. */
export const badValue = (context: Context, at: Place, message: string): void => {
  const shown = message.replace(COUNTER, "{…}")
  const why = shown === message ? "" : ". The variable of an until loop can only be used in text."
  if (context.purpose !== "trial") context.report.error(at, shown + why)
}
