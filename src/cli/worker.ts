import * as Effect from "effect/Effect"
import type { City } from "../city/config/city.ts"
import { Store } from "../engine/store.ts"
import { type WorkOptions, work } from "../engine/work.ts"
import { type Action, type Command, command } from "./frontend/command.ts"
import * as flag from "./frontend/flag.ts"
import { anyWorkspace, serving } from "./layers.ts"
import { print } from "./output.ts"

const withOrders = (city: City, options: WorkOptions) =>
  Effect.flatMap(
    Effect.promise(() => import("../city/orders/service.ts")),
    ({ Orders, ordersLayer }) =>
      Effect.flatMap(Effect.provide(Orders, ordersLayer(city)), (orders) => orders.work(options)),
  )

/** Works until the process is interrupted. */
export const serve = (options: WorkOptions): Action =>
  Effect.flatMap(anyWorkspace, (workspace) =>
    serving(
      workspace,
      Effect.zip(workspace.place ? withOrders(workspace.place.city, options) : work(options), Store).pipe(
        Effect.flatMap(([id, { name }]) => print(`Worker ${id} is serving ${name}. Ctrl-C stops it.`)),
        Effect.zipRight(Effect.never),
        Effect.scoped,
      ),
    ),
  )

export const worker: Command = command({
  summary: "Run commands, check scripts and a city's orders as they fall due",
  details: "Any number of workers may share a store. When one dies, another takes its steps.",
  examples: ["gc worker", "gc worker --store runs.db --concurrency 4"],
  flags: {
    concurrency: flag.count("-c, --concurrency N", "How many steps run at once (default: 10)"),
    graceMs: flag.duration("--grace DURATION", "How long running steps get to finish after Ctrl-C (default: 10s)"),
    leaseMs: flag.duration("--lease DURATION", "How long it may be silent before others take its steps (default: 30s)"),
  },
  run: serve,
})
