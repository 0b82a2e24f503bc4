// One order, from its file and the city's overrides.
import type { Diagnostic } from "../../base/diagnostic.ts"
import { didYouMean } from "../../base/suggest.ts"
import { type CronTrigger, cronProblem, zoneProblem } from "../../engine/schedule/trigger.ts"
import type { Fields } from "../config/keys/field.ts"
import { TRIGGERS } from "../config/keys/order.ts"
import type { Rig } from "../config/rigs.ts"
import type { Section } from "../config/section.ts"
import { variableProblem } from "./environment.ts"

export type OrderTrigger =
  | CronTrigger
  | { readonly kind: "cooldown"; readonly millis: number }
  | { readonly kind: "condition"; readonly check: string; readonly timeoutMs: number }
  | { readonly kind: "event"; readonly on: string }
  | { readonly kind: "manual" | "webhook" }

export type OrderAction =
  | { readonly kind: "exec"; readonly command: string; readonly env: Readonly<Record<string, string>> }
  | { readonly kind: "formula"; readonly formula: string; readonly pool: string | undefined }

export interface Order {
  readonly name: string
  /** `name`, or `name:rig:shop`. */
  readonly scopedName: string
  readonly rig: Rig | undefined
  readonly source: string
  readonly trigger: OrderTrigger
  readonly action: OrderAction
  readonly timeoutMs: number
  readonly overlap: boolean
  /** Whether each is required. */
  readonly params: Readonly<Record<string, boolean>>
  /** The kinds of store that it works on. None means all. */
  readonly backends: ReadonlyArray<string>
  /** Keys for showing, as they were written. */
  readonly written: Readonly<Partial<Record<(typeof SHOWN)[number], string>>>
}

export interface OrderSource extends Pick<Order, "name" | "scopedName" | "rig"> {
  /** The file's `[order]`, and then the overrides for it. */
  readonly tables: readonly [Section, ...Array<Section>]
}

export interface OrderDefaults {
  /** `[workspace]`, if it has a `timezone`. */
  readonly workspace: Section | undefined
  readonly maxTimeoutMs: number
}

const SHOWN = ["description", "interval", "schedule", "tz", "check", "on", "timeout", "check_timeout"] as const

type Tables = OrderSource["tables"]

/** The table whose value for a key counts. */
export const setter = (tables: Tables, ...keys: ReadonlyArray<string>): Section =>
  tables.findLast((table) => keys.some((key) => table.keys.includes(key))) ?? tables[0]

export const unknownKeys = (table: Section, known: Fields, what: string): Array<Diagnostic> =>
  table.keys
    .filter((key) => !Object.hasOwn(known, key))
    .map((key) =>
      table.diagnostic(key, `${what} has no key "${key}".${didYouMean(key, Object.keys(known))}`, "warning"),
    )

/** In existing cities, a step over all days or all months means their multiples, where cron would count from 1. */
const withMultiples = (expression: string): string => {
  const fields = expression.trim().split(/\s+/)
  const last = (at: number): number | undefined => ({ 3: 31, 2: 12 })[fields.length - at]
  return fields.map((field, at) => (last(at) ? field.replaceAll(/\*\/(\d+)/g, `$1-${last(at)}/$1`) : field)).join(" ")
}

const readCron = (tables: Tables, { workspace }: OrderDefaults): CronTrigger => {
  const table = setter(tables, "schedule")
  const own = setter(tables, "tz")
  const [zoned, key] = own.text("tz") || !workspace ? [own, "tz"] : [workspace, "timezone"]
  const timezone = zoned.text(key) || undefined
  const expression = withMultiples(table.requiredText("schedule"))
  const trigger = { kind: "cron", expression, timezone, bothDays: true } as const
  const [inCron, inZone] = [cronProblem(trigger), timezone && zoneProblem(timezone)]
  return inCron ? table.fail("schedule", inCron) : inZone ? zoned.fail(key, inZone) : trigger
}

const readTrigger = (tables: Tables, defaults: OrderDefaults): OrderTrigger => {
  const table = setter(tables, "trigger", "gate")
  const kind = table.text("trigger") || table.text("gate") || table.requiredText("trigger")
  const at = (key: string): Section => setter(tables, key)
  switch (kind) {
    case "cron":
      return readCron(tables, defaults)
    case "cooldown":
      return { kind, millis: at("interval").duration("interval") ?? at("interval").fail("interval", "is required") }
    case "condition": {
      const timeoutMs = at("check_timeout").duration("check_timeout") ?? 10_000
      return { kind, check: at("check").requiredText("check"), timeoutMs }
    }
    case "event":
      return { kind, on: at("on").requiredText("on") }
    case "manual":
    case "webhook":
      return { kind }
    default:
      return table.fail("trigger", `must be one of ${TRIGGERS.join(", ")}, not "${kind}".${didYouMean(kind, TRIGGERS)}`)
  }
}

const readEnv = (env: Section): Array<[string, string]> =>
  env.keys.map((name) => {
    const problem = variableProblem(name)
    return problem ? env.fail(name, problem) : [name, env.text(name)!]
  })

const readAction = (tables: Tables): OrderAction => {
  const [own] = tables
  const [command, formula, pool] = [own.text("exec"), own.text("formula"), setter(tables, "pool").text("pool")]
  const env = tables.flatMap((table) => readEnv(table.section("env")))
  if (command && formula) own.fail("exec", "cannot go with formula. Keep one of them.")
  if (command && pool) setter(tables, "pool").fail("pool", "is only for a formula. A worker runs exec itself.")
  if (command) return { kind: "exec", command, env: Object.fromEntries(env) }
  if (!formula) return own.fail("formula", "or exec is required")
  if (env.length > 0) setter(tables, "env").fail("env", "is only for exec")
  return { kind: "formula", formula, pool: pool || undefined }
}

export const readOrder = ({ tables, ...identity }: OrderSource, defaults: OrderDefaults): Order => {
  const [own] = tables
  const [action, params] = [readAction(tables), own.section("params")]
  const timeoutMs = setter(tables, "timeout").duration("timeout") ?? (action.kind === "exec" ? 300_000 : 30_000)
  return {
    ...identity,
    source: own.file,
    trigger: readTrigger(tables, defaults),
    action,
    timeoutMs: Math.min(timeoutMs, defaults.maxTimeoutMs),
    overlap: own.boolean("no_work_gate") ?? false,
    params: Object.fromEntries(params.keys.map((name) => [name, params.section(name).boolean("required") ?? false])),
    backends: own.oneOrMore("requires_backend"),
    written: Object.fromEntries(
      SHOWN.map((key) => [key, setter(tables, key).text(key)] as const).filter(([, text]) => text),
    ),
  }
}
