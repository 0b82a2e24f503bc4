// The config that sessions are run by. It follows the files, and stays as it was while they are wrong.
import { readFileSync } from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { attempt } from "../../base/attempt.ts"
import { type GcError, InvalidInput } from "../../base/errors.ts"
import { checkoutOf } from "../../base/fetched.ts"
import { sha256 } from "../../base/ids.ts"
import type { Logger } from "../../base/logger.ts"
import type { Roster } from "../config/agents.ts"
import { checkCity } from "../config/check/city.ts"
import { allPacks } from "../config/composition.ts"
import { cityDirectories, CONFIG_NAMES, SETTLE_MS, watchFiles } from "../config/watch.ts"
import { fingerprintOf, runtimeOf } from "../launch/index.ts"
import { readRules } from "./rules.ts"
import type { Config } from "./stage.ts"

const readConfig = (path: string, env: NodeJS.ProcessEnv): Config => {
  const { roster, diagnostics } = checkCity(path)
  const errors = diagnostics.filter(({ severity }) => severity === "error")
  if (!roster || errors.length > 0) throw new InvalidInput(errors)
  for (const agent of roster.agents) runtimeOf(roster, agent, env)
  const rules = readRules(roster, (agent) => fingerprintOf(roster, agent))
  const files = roster.city.files.map(({ file }) => readFileSync(file, "utf8"))
  return { roster, rules, revision: sha256(JSON.stringify([files, [...rules.agents.values()]])).slice(0, 16) }
}

const watchConfig = (roster: Roster, changed: () => void, logger: Logger) => {
  const packs = allPacks(roster).flatMap((pack) => (checkoutOf(pack.path) ? [] : pack.path))
  const near = [...cityDirectories(roster.city), ...packs]
  const agents = packs.flatMap((pack) => [
    join(pack, "agents"),
    ...roster.agents.map(({ name }) => join(pack, "agents", name)),
  ])
  return Effect.zip(watchFiles(near, CONFIG_NAMES, changed, logger), watchFiles(agents, /^[^.]/, changed, logger))
}

export interface LiveConfig {
  readonly current: () => Config
  /** False from a file's change until it has been read, when what is current may no longer be wanted. */
  readonly isSettled: () => boolean
  /** Reads the files now. If they are wrong, it fails and nothing changes. */
  readonly reload: Effect.Effect<Config, GcError>
}

/** `onRead` is called after each reading, with the config that was current before. */
export const followConfig = (
  path: string,
  env: NodeJS.ProcessEnv,
  logger: Logger,
  onRead: (before: Config) => Effect.Effect<void>,
): Effect.Effect<LiveConfig, GcError, Scope.Scope> =>
  Effect.gen(function* () {
    let current = yield* attempt(() => readConfig(path, env))
    let [isSettled, complaint] = [true, ""]
    const changed = yield* Effect.makeLatch()
    const onChange = (): void => {
      isSettled = false
      changed.unsafeOpen()
    }
    const reload = Effect.suspend(() => {
      const before = current
      isSettled = true
      return attempt(() => (current = readConfig(path, env))).pipe(
        Effect.ensuring(Effect.suspend(() => onRead(before))),
      )
    })
    const quietly = Effect.match(reload, {
      onSuccess: () => (complaint = ""),
      onFailure: ({ message }) => {
        if (message !== complaint) logger.warn(`${message}\nSessions keep their last good config.`)
        complaint = message
      },
    })
    const untilChanged = Effect.gen(function* () {
      const watched = current.roster
      yield* changed.close
      // Files are read after they are watched, so no change falls between the two.
      yield* watchConfig(watched, onChange, logger)
      yield* quietly
      const names = ({ agents }: Roster): string => agents.map(({ address }) => address).join()
      if (names(current.roster) === names(watched)) yield* changed.await
      yield* Effect.sleep(SETTLE_MS)
    })
    yield* Effect.forkScoped(Effect.forever(Effect.scoped(untilChanged)))
    return { current: () => current, isSettled: () => isSettled, reload }
  })
