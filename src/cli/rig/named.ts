import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { type GcError, Refusal } from "../../base/errors.ts"
import { type City, rigNamed } from "../../city/config/city.ts"
import type { Rig } from "../../city/config/rigs.ts"
import type { Globals } from "../frontend/command.ts"
import { currentPlace } from "../place.ts"

/** The rig with this name, or else the current one. */
export const namedRig = (name: string | undefined): Effect.Effect<{ city: City; rig: Rig }, GcError, Globals> =>
  Effect.gen(function* () {
    const { city, rig } = yield* currentPlace
    if (name !== undefined) return { city, rig: yield* attempt(() => rigNamed(city, name)) }
    return rig ? { city, rig } : yield* new Refusal("invalid_argument", "name a rig, or run this in one's directory")
  })

/** Every rig's beads are in the city's store, so one lacks only a directory on this machine. */
export const rigJson = ({ name, path, prefix, defaultBranch, suspended }: Rig): object => ({
  name,
  path: path ?? "",
  prefix,
  default_branch: defaultBranch,
  suspended,
  beads: path === undefined ? "not initialized" : "initialized",
})

export const NO_PATH = "(no path on this machine)"
