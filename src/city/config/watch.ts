import { existsSync, watch } from "node:fs"
import { dirname, join } from "node:path"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { messageOf } from "../../base/errors.ts"
import type { Logger } from "../../base/logger.ts"
import type { City } from "./city.ts"
import { SUSPENSION_FILE } from "./machine.ts"

/** An editor's save, or a checkout, is several changes. */
export const SETTLE_MS = 100

/** Agents may work in a city's own directory, so only these count there. */
export const CONFIG_NAMES: RegExp = /\.toml$|^(agents|orders|runtime|packs\.lock|suspension-state\.json)$/

/** Where a city's own files are, and what it keeps for this machine. */
export const cityDirectories = ({ path, files }: City): Array<string> => [
  ...files.map(({ file }) => dirname(file)),
  join(path, ".gc"),
  dirname(join(path, SUSPENSION_FILE)),
]

/** Calls `changed` for each entry of these directories that changes and has such a name, until the scope closes. */
export const watchFiles = (
  directories: ReadonlyArray<string>,
  names: RegExp,
  changed: () => void,
  logger: Logger,
): Effect.Effect<unknown, never, Scope.Scope> =>
  Effect.forEach([...new Set(directories)].filter(existsSync), (directory) =>
    Effect.acquireRelease(
      Effect.try({
        try: () =>
          watch(directory, (_, name) => {
            if (name === null || names.test(name)) changed()
          }).on("error", changed),
        catch: messageOf,
      }),
      (watcher) => Effect.sync(() => watcher.close()),
    ).pipe(Effect.catchAll((why) => Effect.sync(() => logger.warn(`Changes in ${directory} will be missed: ${why}`)))),
  )
