// Suspending a city or a rig is a choice for this machine, so it changes no file that is committed.
import { join } from "node:path"
import type * as Effect from "effect/Effect"
import type { GcError } from "../../base/errors.ts"
import { SUSPENSION_FILE } from "../config/machine.ts"
import { Section } from "../config/section.ts"
import { type FileChange, textOf } from "../edit/index.ts"
import { type Edited, editCity, ignoringMachine } from "../edit/plan.ts"

/** Without `suspended`, the choice is forgotten and the config decides again. */
const choosing = (cityPath: string, rig: string | undefined, suspended: boolean | undefined): Array<FileChange> => {
  const file = join(cityPath, SUSPENSION_FILE)
  const [before, state] = [textOf(file), Section.readOptional(file)]
  const old = rig === undefined ? state.section("city") : state.section("rigs").section(rig)
  if (old.boolean("suspended") === suspended) return []
  const choice = suspended === undefined ? undefined : { ...old.values, suspended }
  const changed = rig === undefined ? { city: choice } : { rigs: { ...state.section("rigs").values, [rig]: choice } }
  const after = JSON.stringify({ city: {}, ...state.values, ...changed, updated_at: new Date() }, undefined, 2)
  return [...ignoringMachine(cityPath), { file, before, after: `${after}\n` }]
}

/** Of the rig, or without one of the whole city. */
export const setSuspension = (
  cityPath: string,
  rig: string | undefined,
  suspended: boolean | undefined,
  dryRun: boolean,
): Effect.Effect<Edited, GcError> =>
  editCity(cityPath, { dryRun, subject: "suspension" }, () => ({ changes: choosing(cityPath, rig, suspended) }))
