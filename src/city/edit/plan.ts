import { existsSync } from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import type { GcError } from "../../base/errors.ts"
import { type City, readCity } from "../config/city.ts"
import { type FileChange, applyChanges, checkChanges, isChange } from "./index.ts"
import { inTurn } from "./turn.ts"

export interface Plan {
  readonly changes: ReadonlyArray<FileChange>
}

/** The files that were written or, in a dry run, would be. */
export interface Edited {
  readonly files: ReadonlyArray<string>
}

export const newFile = (file: string, after: string): FileChange => ({ file, before: undefined, after })

export const filesOf = (changes: ReadonlyArray<FileChange>): Array<string> =>
  changes.filter(isChange).map(({ file }) => file)

/** To go with a change under `.gc/`, which holds on this machine only and so must stay out of git. */
export const ignoringMachine = (cityPath: string): Array<FileChange> => {
  const file = join(cityPath, ".gc", ".gitignore")
  return existsSync(file) ? [] : [newFile(file, "*\n")]
}

/** Works out a change from the city as it is once no other command is changing it, and makes it. */
export const editCity = <P extends Plan>(
  cityPath: string,
  { dryRun, subject = "config" }: { readonly dryRun: boolean; readonly subject?: "config" | "suspension" },
  plan: (city: City) => P,
): Effect.Effect<P & Edited, GcError> => {
  const work = attempt(() => {
    const planned = plan(readCity(cityPath))
    if (dryRun) checkChanges(planned.changes)
    else applyChanges(planned.changes)
    return { ...planned, files: filesOf(planned.changes) }
  })
  return dryRun ? work : inTurn(cityPath, subject, work)
}
