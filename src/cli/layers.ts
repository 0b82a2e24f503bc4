// The one place where the command line chooses adapters.
import { existsSync } from "node:fs"
import * as Effect from "effect/Effect"
import { type EngineServices, engineLayer } from "../adapters/layer.ts"
import { attempt } from "../base/attempt.ts"
import type { GcError } from "../base/errors.ts"
import { type Caller, callerOf } from "../city/caller.ts"
import type { Place } from "../city/config/city.ts"
import { type Workspace, findWorkspace, ignoreStore } from "../city/workspace.ts"
import { Globals } from "./frontend/command.ts"
import { noCity } from "./place.ts"

export const caller: Caller = callerOf(process.env)

/** For a command that may start a store in the current directory. */
export const anyWorkspace: Effect.Effect<Workspace, GcError, Globals> = Effect.flatMap(Globals, (globals) =>
  attempt(() => {
    const workspace = findWorkspace({ ...globals, cwd: process.cwd(), env: process.env })
    // A step that calls gc, from whatever directory, must reach the store that it came from.
    if (workspace.isNamed) process.env["GC_STORE_URL"] = workspace.store
    return workspace
  }),
)

/** A city, a named store, or the store that `gc formula run` left in the current directory. */
export const currentWorkspace: Effect.Effect<Workspace, GcError, Globals> = Effect.filterOrFail(
  anyWorkspace,
  ({ place, isNamed, store }) => place !== undefined || isNamed || existsSync(store),
  noCity,
)

/** For a command that needs agents, and so a city. */
export const cityWorkspace: Effect.Effect<Workspace & { readonly place: Place }, GcError, Globals> = Effect.flatMap(
  anyWorkspace,
  ({ place, ...rest }) => (place ? Effect.succeed({ ...rest, place }) : Effect.fail(noCity())),
)

type Operation<A, R> = Effect.Effect<A, GcError, R>
type OnStore = <A, R>(workspace: Workspace, operation: Operation<A, R>) => Operation<A, Exclude<R, EngineServices>>

const withAccess =
  (access: "read" | "update" | "create"): OnStore =>
  ({ store }, operation) =>
    Effect.provide(operation, engineLayer({ store, access, actor: caller.actor }))

export const reading: OnStore = withAccess("read")

/** For changing beads that exist, and so never making a store. */
export const updating: OnStore = withAccess("update")

/** For waiting on a store, which must therefore exist. */
export const serving: OnStore = (workspace, operation) =>
  Effect.zipRight(
    attempt(() => ignoreStore(workspace)),
    withAccess("create")(workspace, operation),
  )

/** For adding beads. The first write is tried on an empty store in memory, so that a refusal leaves no file behind. */
export const creating: OnStore = (workspace, operation) =>
  existsSync(workspace.store)
    ? updating(workspace, operation)
    : Effect.zipRight(updating(workspace, operation), serving(workspace, operation))
