import * as Effect from "effect/Effect"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { reading } from "../layers.ts"
import { print, printError, printResult } from "../output.ts"
import { problemsOf, table } from "./render.ts"
import { withOrders } from "./scope.ts"

export const check: Command = command({
  summary: "Say which orders are due, and why the others are not",
  details: "It runs the checks of conditions, and fires nothing. The exit code is 0 if any order is due, else 1.",
  examples: ["gc order check"],
  flags: { json: flag.json },
  run: ({ json }) =>
    withOrders(reading, (service) =>
      Effect.gen(function* () {
        yield* Effect.forEach(problemsOf(yield* service.catalog), printError)
        const orders = (yield* service.check).map(({ order, due, reason }) => ({
          name: order.name,
          rig: order.rig?.name,
          scoped_name: order.scopedName,
          trigger: order.trigger.kind,
          due,
          reason,
        }))
        const due = orders.filter((order) => order.due).length
        const rows = orders.map((order) => [
          order.name,
          order.trigger,
          order.rig,
          order.due ? "yes" : "no",
          order.reason,
        ])
        yield* json
          ? printResult({ any_due: due > 0, orders_total: orders.length, due_total: due, orders })
          : print(rows.length > 0 ? table(["NAME", "TRIGGER", "RIG", "DUE", "REASON"], rows) : "No orders found.")
        return due > 0 ? 0 : 1
      }),
    ),
})
