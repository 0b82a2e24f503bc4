// The one place where the command line chooses adapters.
import { existsSync, fstatSync } from "node:fs"
import type * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Scope from "effect/Scope"
import { type EngineServices, engineLayer } from "../adapters/layer.ts"
import { MEMORY } from "../adapters/sqlite/open.ts"
import { attempt } from "../base/attempt.ts"
import type { GcError } from "../base/errors.ts"
import { type Caller, callerOf } from "../city/caller.ts"
import type { Place } from "../city/config/city.ts"
import { Databases } from "../city/exchange/databases.ts"
import { importNotices, sitesWithData } from "../city/exchange/notice.ts"
import type { Script } from "../city/runtime/protocol.ts"
import type { Runtime, RuntimeChoice } from "../city/runtime/service.ts"
import { Stores } from "../city/storage/stores.ts"
import { type Workspace, findWorkspace, ignoreStore } from "../city/workspace.ts"
import { Processes } from "../engine/processes.ts"
import { Store } from "../engine/store.ts"
import { Globals } from "./frontend/command.ts"
import { printError } from "./output.ts"
import { noCity } from "./place.ts"

export const caller: Caller = callerOf(process.env)

/** For a command that may start a store in the current directory. */
export const anyWorkspace: Effect.Effect<Workspace, GcError, Globals> = Effect.flatMap(Globals, (globals) =>
  attempt(() => {
    const workspace = findWorkspace({ ...globals, cwd: process.cwd(), env: process.env })
    // A step that calls gc must reach the store that it came from, whatever its directory and variables.
    if (workspace.origin !== "default") process.env["GC_STORE_URL"] = workspace.store
    return workspace
  }),
)

/** A city, a named store, or the store that `gc formula run` left in the current directory. */
export const currentWorkspace: Effect.Effect<Workspace, GcError, Globals> = Effect.filterOrFail(
  anyWorkspace,
  ({ place, origin, store }) => place !== undefined || origin !== "default" || existsSync(store),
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

/** Output that a script may parse, with errors sent to the same pipe or file. A warning there would spoil it. */
const isParsedWithErrors = (): boolean => {
  if (!process.argv.some((word) => /^(--json|--format|(hook|ready|events)$)/.test(word))) return false
  const [out, error] = [fstatSync(1), fstatSync(2)]
  return !error.isCharacterDevice() && out.dev === error.dev && out.ino === error.ino
}

let lookedForBeadsData = false

/** Says, once in a process, that the ledger lacks what Beads has. */
const noticing =
  (access: "read" | "update"): OnStore =>
  (workspace, operation) =>
    Effect.suspend(() => {
      const sites = lookedForBeadsData ? [] : sitesWithData(workspace)
      lookedForBeadsData = true
      if (sites.length === 0 || isParsedWithErrors()) return withAccess(access)(workspace, operation)
      const warn = Effect.flatMap(importNotices(sites), Effect.forEach(printError))
      return withAccess(access)(workspace, Effect.zipRight(warn, operation))
    })

export const reading: OnStore = noticing("read")

/** For changing beads that exist, and so never making a store. */
export const updating: OnStore = noticing("update")

/** For working on a store, which must therefore exist. */
export const serving: OnStore = (workspace, operation) =>
  Effect.zipRight(
    attempt(() => ignoreStore(workspace)),
    withAccess("create")(workspace, operation),
  )

/** The same, open until the scope closes. */
export const servingUntilClosed = (
  workspace: Workspace,
): Effect.Effect<Context.Context<EngineServices>, GcError, Scope.Scope> =>
  Effect.zipRight(
    attempt(() => ignoreStore(workspace)),
    Layer.build(engineLayer({ store: workspace.store, access: "create", actor: "gc" })),
  )

/** False for the empty store in memory that stands in for one that nobody has made yet. */
const exists: Effect.Effect<boolean, never, Store> = Effect.map(Store, ({ name }) => name !== MEMORY)

/** For adding beads. The first write is tried on the stand-in, so that a refusal leaves no file or table behind. */
export const creating: OnStore = (workspace, operation) =>
  Effect.flatMap(updating(workspace, Effect.zip(exists, operation)), ([kept, result]) =>
    kept ? Effect.succeed(result) : serving(workspace, operation),
  )

/** A store that does not exist can wake nobody. */
const LOOK_AGAIN_MS = 250

/**
 * For reading what is yet to happen. If there is no store, this waits for someone else to make it, and tells
 * `operation` so. All of it ends with `limit`, which starts only once the store has answered.
 */
export const following = <R>(
  workspace: Workspace,
  operation: (waited: boolean) => Operation<void, R>,
  limit: Effect.Effect<void> = Effect.never,
): Operation<void, Exclude<R, EngineServices>> =>
  Effect.gen(function* () {
    const ifMade = (body: Operation<void, R>) =>
      Effect.map(reading(workspace, Effect.whenEffect(body, exists)), ({ _tag }) => _tag === "Some")
    if (yield* ifMade(Effect.raceFirst(operation(false), limit))) return
    const wait = Effect.gen(function* () {
      do yield* Effect.sleep(LOOK_AGAIN_MS)
      while (!(yield* ifMade(operation(true))))
    })
    yield* Effect.raceFirst(wait, limit)
  })

/** For looking at or copying whole stores. Loaded on first use, since few commands do. */
export const withStores = <A, R>(operation: Operation<A, R>): Operation<A, Exclude<R, Stores>> =>
  Effect.provideServiceEffect(
    operation,
    Stores,
    Effect.promise(async () => (await import("../adapters/transfer/stores.ts")).sqlStores),
  )

/** For importing and exporting beads. */
export const withDatabases = <A, R>(operation: Operation<A, R>): Operation<A, Exclude<R, Databases>> =>
  Effect.provideServiceEffect(
    operation,
    Databases,
    Effect.promise(async () => (await import("../adapters/exchange/databases.ts")).sqlDatabases),
  )

/** For the import itself, which needs no reminder to import. */
export const withoutNotice: Effect.Effect<void> = Effect.sync(() => void (lookedForBeadsData = true))

/** For running programs, such as git, with no store. */
export const withProcesses = <A, R>(operation: Operation<A, R>): Operation<A, Exclude<R, Processes>> =>
  Effect.provideServiceEffect(
    operation,
    Processes,
    Effect.promise(async () => (await import("../adapters/processes/run.ts")).localProcesses),
  )

/** For speaking the Runtime Provider Protocol to a program. */
export const runtimeScript = (program: string): Effect.Effect<Script> =>
  Effect.promise(async () => (await import("../adapters/runtimes/script.ts")).scriptAt(program))

/** For running sessions. */
export const runtimes: Effect.Effect<(choice: RuntimeChoice) => Layer.Layer<Runtime>> = Effect.promise(
  async () => (await import("../adapters/runtimes/layer.ts")).runtimeLayer,
)
