// Formulas from files, with functions for some or all of their steps.
import { resolve } from "node:path"
import { fileURLToPath } from "node:url"
import { formatDiagnostic } from "../base/diagnostic.ts"
import { Refusal } from "../base/errors.ts"
import { harmless, type Logger, stderrLogger } from "../base/logger.ts"
import { didYouMean } from "../base/suggest.ts"
import type { StepContext } from "../engine/worker/handler.ts"
import { type Bundle, compilePlan, describeBundle, loadBundle } from "../formula/index.ts"
import type { Vars } from "../formula/plan.ts"
import { type Definition, definitionOf, type Runnable, taskOf } from "./definition.ts"
import { checkOptions } from "./options.ts"

/** A run's input is its variables. */
export type FormulaInput = Readonly<Record<string, string | number | boolean>>
export type FormulaHandler = (context: StepContext<Vars>) => unknown

export interface Formula extends Runnable<FormulaInput | undefined, Record<string, unknown>> {
  /** A new workflow in which these functions do the steps with those ids. */
  handle(handlers: Readonly<Record<string, FormulaHandler>>): Formula
}

export interface LoadOptions {
  /** More directories of formulas that this one may extend or expand, lowest priority first. */
  readonly layers?: ReadonlyArray<string>
  /** Treat warnings as errors. */
  readonly strict?: boolean
  readonly version?: string | number
  /** For warnings. Default: standard error. */
  readonly logger?: Logger
}

const varsOf = (input: unknown = {}): Vars => {
  const entries =
    typeof input === "object" && input !== null && !Array.isArray(input) ? Object.entries(input) : undefined
  if (!entries?.every(([, value]) => ["string", "number", "boolean"].includes(typeof value))) {
    throw new Refusal(
      "invalid_argument",
      "A formula's input is its variables: an object of strings, numbers and booleans.",
    )
  }
  return Object.fromEntries(entries.map(([name, value]) => [name, String(value)]))
}

const formulaOf = (bundle: Bundle, task: string, steps: ReadonlyMap<string, FormulaHandler>): Formula => {
  const definition: Definition = {
    bundle,
    handlers: { steps: steps as Definition["handlers"]["steps"], checks: new Map() },
    handled: { task, steps: [...steps.keys()] },
    usesCommands: true,
    children: [],
    agents: new Map(),
    named: [],
    payloads: [],
    prepare(input) {
      const vars = varsOf(input)
      return { input: vars, plan: compilePlan(bundle, { vars }) }
    },
  }
  return {
    name: bundle.name,
    [definitionOf]: () => definition,
    handle(handlers) {
      const { stepNames } = describeBundle(bundle)
      for (const [id, handler] of Object.entries(handlers)) {
        if (typeof handler !== "function")
          throw new Refusal("invalid_argument", `The handler for "${id}" is not a function.`)
        if (stepNames.includes(id)) continue
        throw new Refusal("not_found", `Formula "${bundle.name}" has no step "${id}".${didYouMean(id, stepNames)}`)
      }
      return formulaOf(bundle, task, new Map([...steps, ...Object.entries(handlers)]))
    },
  }
}

/** Reads a TOML or JSON formula and all that it refers to. Later edits to the files do not change the result. */
export const loadFormula = async (path: string | URL, options: LoadOptions = {}): Promise<Formula> => {
  checkOptions("loadFormula", options, ["layers", "strict", "version", "logger"])
  const { layers = [], strict = false, logger = stderrLogger } = options
  const file = path instanceof URL ? fileURLToPath(path) : resolve(path)
  const { bundle, warnings } = loadBundle({ path: file }, { layers: layers.map((layer) => resolve(layer)), strict })
  for (const warning of warnings) harmless(logger).warn(formatDiagnostic(warning))
  return formulaOf(bundle, taskOf(bundle.name, options.version), new Map())
}
