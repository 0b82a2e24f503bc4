import { resolve } from "node:path"
import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import type { Diagnostic } from "../../base/diagnostic.ts"
import { type GcError, InvalidInput } from "../../base/errors.ts"
import type { Roster } from "../../city/config/agents.ts"
import { checkCity } from "../../city/config/check/city.ts"
import { locateCity } from "../../city/config/city.ts"
import { Globals } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { noCity } from "../place.ts"

export const CONFIG_FLAGS = {
  overlays: flag.list("-f, --file PATH", "A further config file, applied last"),
  showSecrets: flag.boolean("--show-secrets", "Print the values of env tables, keys and passwords"),
  json: flag.json,
}

interface Loaded {
  readonly roster: Roster
  readonly diagnostics: ReadonlyArray<Diagnostic>
}

/** Fails only if the config is too broken to resolve. */
export const loadChecked = (overlays: ReadonlyArray<string>): Effect.Effect<Loaded, GcError, Globals> =>
  Effect.flatMap(Globals, (globals) =>
    attempt(() => {
      const path = locateCity({ ...globals, cwd: process.cwd(), env: process.env })
      if (path === undefined) throw noCity()
      const { roster, diagnostics } = checkCity(
        path,
        overlays.map((file) => resolve(file)),
      )
      if (!roster) throw new InvalidInput(diagnostics)
      return { roster, diagnostics }
    }),
  )
