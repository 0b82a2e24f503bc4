import { dirname, join } from "node:path"
import { formatDiagnostic } from "../../base/diagnostic.ts"
import type { Catalog } from "../../city/orders/catalog.ts"
import { redact, secretsIn } from "../../base/secrets.ts"
import type { OrderStatus } from "../../city/orders/status.ts"
import { columns } from "../output.ts"

export const timestamp = (time: number): string => new Date(time).toISOString().replace(/\.\d+Z$/, "Z")

/** A pack that several rigs import would have each of its problems several times. */
export const problemsOf = ({ problems }: Catalog): Array<string> => [...new Set(problems.map(formatDiagnostic))]

export const shownEnv = (env: Readonly<Record<string, string>>): Array<[string, string]> =>
  Object.entries(env).map(([name, value]) => [name, redact(value, secretsIn(env))])

export const orderJson = ({ order, hold, next, schedule }: OrderStatus): object => {
  const { action } = order
  return {
    name: order.name,
    scoped_name: order.scopedName,
    rig: order.rig?.name,
    type: action.kind,
    trigger: order.trigger.kind,
    ...order.written,
    ...(action.kind === "exec"
      ? { exec: action.command, env: Object.fromEntries(shownEnv(action.env)) }
      : { formula: action.formula, target: action.pool }),
    params: Object.fromEntries(Object.entries(order.params).map(([name, required]) => [name, { required }])),
    enabled: true,
    held: hold,
    next_run: next === undefined ? undefined : timestamp(next),
    last_run: schedule?.last && timestamp(schedule.last.at),
    source: order.source,
    formula_layer: join(dirname(dirname(order.source)), "formulas"),
  }
}

export const nextText = ({ hold, next }: OrderStatus): string | undefined => {
  if (hold !== undefined) return `held: ${hold}`
  return next === undefined ? undefined : next <= Date.now() ? "due" : timestamp(next)
}

/** The column headed RIG is left out unless some row has one. */
export const table = (
  head: ReadonlyArray<string>,
  rows: ReadonlyArray<ReadonlyArray<string | undefined>>,
): Array<string> => {
  const rig = head.indexOf("RIG")
  const hasRigs = rows.some((row) => row[rig] !== undefined)
  return columns([head, ...rows].map((row) => row.map((cell) => cell ?? "-").filter((_, at) => hasRigs || at !== rig)))
}
