// Moving a workspace to another store.
import { dirname, relative, sep } from "node:path"
import * as Effect from "effect/Effect"
import { attemptPromise } from "../../base/attempt.ts"
import { type GcError, Refusal } from "../../base/errors.ts"
import { isNamed, lasting, type Workspace } from "../workspace.ts"
import { expandVariables, hasLiteralPassword, locateStore, storageSection } from "./setting.ts"
import { type CopyHooks, type Plan, Stores, type StoresService } from "./stores.ts"
import { rehearseSwitch, switchStore } from "./switch.ts"

export interface Move {
  readonly source: string
  readonly target: string
  /** What to write, and where. Absent if the config is not what chose the source, so that it has nothing to switch. */
  readonly setting: { readonly file: string; readonly url: string } | undefined
  readonly warnings: ReadonlyArray<string>
}

const refuseTarget = (complaint: string): never => {
  throw new Refusal("invalid_argument", `--to ${complaint}`)
}

/** `to` is as it was typed, with any variables still in it. */
export const prepareMove = (workspace: Workspace, to: string, cwd: string, env: NodeJS.ProcessEnv): Move => {
  const expanded = expandVariables(to || refuseTarget("needs the new store's URL or path"), env, refuseTarget)
  const [source, target] = [workspace.store, lasting(locateStore(expanded, cwd))]
  if (!workspace.place || isNamed(workspace)) return { source, target, setting: undefined, warnings: [] }

  const { file } = storageSection(workspace.place.city)
  // A file in the city is named from there, so that the city can be moved.
  const isInside = target.startsWith(workspace.home + sep)
  const url = expanded !== to ? to : isInside ? relative(dirname(file), target) : target
  if (locateStore(expandVariables(url, env, refuseTarget), dirname(file)) !== target)
    refuseTarget(`would name another file when it is read from ${file}. Give an absolute path.`)
  rehearseSwitch(file, url)
  const exposed = `--to has a password in it, which goes into ${file} as it is. To keep it out, use a variable in single quotes: --to '$DATABASE_URL'`
  return { source, target, setting: { file, url }, warnings: hasLiteralPassword(url) ? [exposed] : [] }
}

/** A city may move before its first write, but a store that was named and is not there is a mistake. */
const onStores = (
  { source, setting }: Move,
  body: (stores: StoresService, signal: AbortSignal) => Promise<Plan>,
): Effect.Effect<Plan, GcError, Stores> =>
  Effect.flatMap(Stores, (stores) =>
    attemptPromise(async (signal) => {
      const { exists, name } = await stores.ping(source)
      if (!exists && !setting) throw new Refusal("not_found", `there is no store at ${name} to copy.`)
      return body(stores, signal)
    }),
  )

export const planMove = (move: Move): Effect.Effect<Plan, GcError, Stores> =>
  onStores(move, (stores) => stores.plan(move.source, move.target))

export const performMove = (
  move: Move,
  observer: Pick<CopyHooks, "planned" | "progressed">,
): Effect.Effect<Plan, GcError, Stores> => {
  const { source, target, setting } = move
  const proven = (): void => setting && switchStore(setting.file, setting.url)
  return onStores(move, (stores, signal) => stores.copy(source, target, { ...observer, signal, proven }))
}
