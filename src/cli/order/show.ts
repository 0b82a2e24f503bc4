import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { formatDuration } from "../../base/duration.ts"
import { Refusal } from "../../base/errors.ts"
import { findOrder, housekeepingNote } from "../../city/orders/catalog.ts"
import type { OrderStatus } from "../../city/orders/status.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { reading } from "../layers.ts"
import { columns, print, printResult } from "../output.ts"
import { nextText, orderJson, shownEnv, timestamp } from "./render.ts"
import { withOrders } from "./scope.ts"

const describe = (status: OrderStatus): Array<string> => {
  const { name, rig, action, trigger, written, params, timeoutMs, source } = status.order
  const last = status.schedule?.last
  const fields = {
    Order: name,
    Rig: rig?.name,
    Description: written.description,
    ...(action.kind === "exec"
      ? {
          Exec: action.command,
          Timeout: formatDuration(timeoutMs),
          Env: shownEnv(action.env)
            .map((pair) => pair.join("="))
            .join(" "),
        }
      : { Formula: action.formula, Target: action.pool }),
    Trigger: trigger.kind,
    Interval: written.interval,
    Schedule: written.schedule,
    Zone: trigger.kind === "cron" ? trigger.timezone : undefined,
    Check: written.check,
    On: written.on,
    Params: Object.entries(params)
      .map(([param, required]) => (required ? `${param} (required)` : param))
      .join(", "),
    Last: last && timestamp(last.at),
    Next: nextText(status),
    Source: source,
  }
  return columns(Object.entries(fields).flatMap(([label, value]) => (value ? [[`${label}:`, value]] : [])))
}

export const show: Command = command({
  summary: "Show an order, with the city's overrides applied",
  examples: ["gc order show nightly", "gc order show test-suite --rig shop --json"],
  args: { name: argument.required("name") },
  flags: { json: flag.json },
  run: ({ name, json }) =>
    withOrders(reading, (orders, { city, rig }) =>
      Effect.gen(function* () {
        const catalog = yield* orders.catalog
        const note = housekeepingNote(catalog, name)
        if (note && json) return yield* new Refusal("not_found", note)
        if (note) return yield* print(note)
        const wanted = yield* attempt(() => findOrder(catalog, name, rig))
        const status = (yield* orders.list).find(({ order }) => order === wanted)!
        return yield* json
          ? printResult({ city_path: city.path, city_name: city.name, order: orderJson(status) })
          : print(describe(status))
      }),
    ),
})
