import * as Effect from "effect/Effect"
import { attemptPromise } from "../../base/attempt.ts"
import type { GcError } from "../../base/errors.ts"
import type { Workspace } from "../workspace.ts"
import { type StoreInfo, Stores, type StoreStatus } from "./stores.ts"

export const pingStore = ({ store }: Workspace): Effect.Effect<StoreInfo, GcError, Stores> =>
  Effect.flatMap(Stores, (stores) => attemptPromise(() => stores.ping(store)))

export const storeStatus = ({ store }: Workspace): Effect.Effect<StoreStatus, GcError, Stores> =>
  Effect.flatMap(Stores, (stores) => attemptPromise(() => stores.status(store)))
