// Saying that a change was made.
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import { beadsJson } from "../../city/beads/json.ts"
import type { Write } from "../../city/beads/write.ts"
import type { Bead } from "../../engine/bead.ts"
import type { Action } from "../frontend/command.ts"
import { currentWorkspace, updating } from "../layers.ts"
import { print, printJson } from "../output.ts"
import { headline } from "./render.ts"

export class Quiet extends Context.Reference<Quiet>()("gascity/Quiet", { defaultValue: () => false }) {}

/** Prints the JSON if that was asked for, and otherwise the text, unless `--quiet` was given. */
export const confirm = (json: boolean, value: unknown, text: string | ReadonlyArray<string>): Effect.Effect<void> =>
  json ? printJson(value) : Effect.flatMap(Quiet, (quiet) => (quiet ? Effect.void : print(text)))

/** Makes a change to beads that exist, and confirms it for each. */
export const changed = (change: Write<ReadonlyArray<Bead>>, json: boolean, verb: string): Action =>
  Effect.gen(function* () {
    const beads = yield* updating(yield* currentWorkspace, Effect.flatMap(change, beadsJson))
    yield* confirm(
      json,
      beads,
      beads.map((bead) => `✓ ${verb} ${headline(bead)}`),
    )
  })
