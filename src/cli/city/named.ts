import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import type { GcError } from "../../base/errors.ts"
import { forgetOtherCity, locateNamed } from "../../city/supervisor/locate.ts"
import * as argument from "../frontend/argument.ts"
import { Globals } from "../frontend/command.ts"
import { cityWorkspace } from "../layers.ts"
import { noCity } from "../place.ts"

export const CITY_ARGUMENT: { readonly named: argument.Argument<string | undefined> } = {
  named: argument.optional("path|name"),
}

/** The directory of the city that an argument names, or else of the current one. Its config is not read. */
export const namedCity = (named: string | undefined): Effect.Effect<string, GcError, Globals> =>
  Effect.flatMap(Globals, (globals) =>
    attempt(() => {
      const path = locateNamed(named, { ...globals, cwd: process.cwd(), env: process.env })
      if (path === undefined) throw noCity()
      forgetOtherCity(path, process.env)
      return path
    }),
  )

export const workspaceAt = (path: string): typeof cityWorkspace =>
  Effect.updateService(cityWorkspace, Globals, (all) => ({ ...all, city: path, rig: undefined }))
