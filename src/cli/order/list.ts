import * as Effect from "effect/Effect"
import type { OrderStatus } from "../../city/orders/status.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { reading } from "../layers.ts"
import { print, printError, printResult } from "../output.ts"
import { nextText, orderJson, problemsOf, table } from "./render.ts"
import { withOrders } from "./scope.ts"

const HEAD = ["NAME", "TYPE", "TRIGGER", "INTERVAL/SCHED", "RIG", "TARGET", "NEXT"]

const row = (status: OrderStatus): Array<string | undefined> => {
  const { name, action, trigger, written, rig } = status.order
  const timings: Record<string, string | undefined> = {
    cooldown: written.interval,
    cron: written.schedule,
    event: written.on,
  }
  const target = action.kind === "formula" ? action.pool : undefined
  return [name, action.kind, trigger.kind, timings[trigger.kind], rig?.name, target, nextText(status)]
}

export const list: Command = command({
  summary: "List the enabled orders, and when each fires next",
  details: "An order that cannot be loaded is reported. Without --json, the exit code is then 1.",
  examples: ["gc order list"],
  flags: { json: flag.json },
  run: ({ json }) =>
    withOrders(reading, (orders, { city }) =>
      Effect.gen(function* () {
        const [catalog, all] = [yield* orders.catalog, yield* orders.list]
        if (json) {
          const warnings = problemsOf(catalog).map((message) => ({ code: "order_config", message }))
          const listed = { orders: all.map(orderJson), summary: { count: all.length }, warnings }
          return yield* printResult({ city_path: city.path, city_name: city.name, ...listed })
        }
        yield* print(all.length > 0 ? table(HEAD, all.map(row)) : "No orders found.")
        yield* Effect.forEach(problemsOf(catalog), printError)
        return catalog.problems.some(({ severity }) => severity === "error") ? 1 : 0
      }),
    ),
})
