import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { attemptPromise } from "../../base/attempt.ts"
import type { GcError } from "../../base/errors.ts"
import type { Workspace } from "../workspace.ts"
import { type StoreInfo, Stores, type StoreStatus } from "./stores.ts"

export const pingStore = ({ store }: Workspace): Effect.Effect<StoreInfo, GcError, Stores> =>
  Effect.flatMap(Stores, (stores) => attemptPromise(() => stores.ping(store)))

export const storeStatus = ({ store }: Workspace): Effect.Effect<StoreStatus, GcError, Stores> =>
  Effect.flatMap(Stores, (stores) => attemptPromise(() => stores.status(store)))

/** What is damaged in it. This reads all of it. */
export const verifyStore = ({ store }: Workspace): Effect.Effect<ReadonlyArray<string>, GcError, Stores> =>
  Effect.flatMap(Stores, (stores) => attemptPromise(() => stores.verify(store)))

export const readyRoutes = ({ store }: Workspace): Effect.Effect<ReadonlyArray<string>, GcError, Stores> =>
  Effect.flatMap(Stores, (stores) => attemptPromise(() => stores.routes(store)))

/** Until the scope closes, reading the store does not even tidy its files. */
export const keepUntouched = ({ store }: Workspace): Effect.Effect<unknown, GcError, Stores | Scope.Scope> =>
  Effect.acquireRelease(
    Effect.flatMap(Stores, (stores) => attemptPromise(() => stores.preserve(store))),
    (release) => Effect.sync(release),
  )
