import * as Effect from "effect/Effect"
import { type GcError, InvalidInput } from "../../base/errors.ts"
import type { Place } from "../../city/config/city.ts"
import { Orders, ordersLayer, type OrdersService } from "../../city/orders/service.ts"
import type { Action } from "../frontend/command.ts"
import { cityWorkspace, type reading } from "../layers.ts"

/** Does something with the orders of the city that the command is for. */
export const withOrders = (
  access: typeof reading,
  use: (orders: OrdersService, place: Place) => Effect.Effect<number | void, GcError>,
): Action =>
  Effect.flatMap(cityWorkspace, (workspace) => {
    const operation = Effect.gen(function* () {
      const orders = yield* Orders
      const { strays } = yield* orders.catalog
      return yield* strays.length > 0 ? new InvalidInput(strays) : use(orders, workspace.place)
    })
    return access(workspace, Effect.provide(operation, ordersLayer(workspace.place.city)))
  })
