// What the commands that edit a city's files share.
import * as Effect from "effect/Effect"
import * as flag from "./frontend/flag.ts"
import { print, printError, printResult } from "./output.ts"

export const EDIT_FLAGS: { readonly dryRun: flag.Flag<boolean>; readonly json: flag.Flag<boolean> } = {
  dryRun: flag.boolean("--dry-run", "List the files that would be written, and write none"),
  json: flag.json,
}

export interface EditFlags {
  readonly dryRun: boolean
  readonly json: boolean
}

interface Report {
  /** As it is typed: `rig add`. */
  readonly command: string
  readonly message: string
  readonly files: ReadonlyArray<string>
  readonly fields: object
}

export const wouldWrite = (files: ReadonlyArray<string>): Array<string> =>
  files.length > 0 ? files.map((file) => `Would write ${file}`) : ["Nothing would change."]

export const reportEdit = (
  { dryRun, json }: EditFlags,
  { command, message, files, fields }: Report,
): Effect.Effect<void> =>
  dryRun && !json
    ? print(wouldWrite(files))
    : reportDone(json, { command, message, fields: { ...fields, dry_run: dryRun, files } })

/** The result of a command that changes no file of the city's. Its warnings go in the JSON, or to standard error. */
export const reportDone = (
  json: boolean,
  { command, message, fields, warnings }: Omit<Report, "files"> & { readonly warnings?: ReadonlyArray<string> },
): Effect.Effect<void> =>
  json
    ? printResult({ command, action: command.split(" ").at(-1), message, warnings, ...fields })
    : Effect.zipRight(Effect.forEach(warnings ?? [], printError), print(message))
