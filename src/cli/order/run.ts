import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { Refusal } from "../../base/errors.ts"
import { findOrder, housekeepingNote } from "../../city/orders/catalog.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { serving } from "../layers.ts"
import { print, printError, printResult } from "../output.ts"
import { withOrders } from "./scope.ts"

export const run: Command = command({
  summary: "Fire an order now, whatever its trigger and its open work",
  details: "It needs no worker. A command's output is printed when it ends, so --json is only for formula orders.",
  examples: ["gc order run nightly", "gc order run review --rig shop --var pr=12"],
  args: { name: argument.required("name") },
  flags: {
    vars: flag.pairs("--var KEY=VALUE", "A variable for the formula, or for the command's environment"),
    force: flag.boolean("--force", "Run it even if requires_backend names another kind of store"),
    json: flag.json,
  },
  run: ({ name, json, ...request }) =>
    withOrders(serving, (orders, place) =>
      Effect.gen(function* () {
        const catalog = yield* orders.catalog
        const note = housekeepingNote(catalog, name)
        if (note && json) return yield* new Refusal("not_found", note)
        if (note) return yield* print(note)
        const order = yield* attempt(() => findOrder(catalog, name, place.rig))
        if (json && order.action.kind === "exec")
          return yield* new Refusal("invalid_argument", `--json is not for exec orders, and "${name}" is one`)
        const { outcome, error, stdout, stderr, work, routedTo, rig, scopedName } = yield* orders.run(order, request)
        if (stdout) yield* print(stdout.replace(/\n$/, ""))
        if (stderr) yield* printError(stderr.replace(/\n$/, ""))
        if (outcome !== "completed")
          return yield* new Refusal("conflict", `order "${name}" ${error ? `failed: ${error}` : "was cancelled"}`)
        const result = { order: order.name, rig, scoped_name: scopedName, action: "formula", wisp_id: work }
        const what = work ? `: wisp ${work}${routedTo ? ` → gc.routed_to=${routedTo}` : ""}` : " (exec)"
        return yield* json ? printResult({ ...result, routed_to: routedTo }) : print(`Order "${name}" executed${what}`)
      }),
    ),
})
