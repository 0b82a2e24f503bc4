import { join } from "node:path"
import * as Effect from "effect/Effect"
import type { GcError } from "../../base/errors.ts"
import type { KeyPath } from "../../base/positions.ts"
import { type City, rigNamed } from "../config/city.ts"
import { SITE_FILE } from "../config/machine.ts"
import { Section } from "../config/section.ts"
import { type FileChange, editToml } from "../edit/index.ts"
import { type Edited, editCity } from "../edit/plan.ts"
import { setSuspension } from "./suspend.ts"

type Items = readonly [list: ReadonlyArray<string>, goes: (table: Section) => boolean]

const pathsOf = (file: Section, [list, goes]: Items): Array<KeyPath> =>
  list
    .slice(0, -1)
    .reduce((table, key) => table.section(key), file)
    .sections(list.at(-1)!)
    .flatMap((table, at) => (goes(table) ? [[...list, at]] : []))

/** From the end, so that each item still has its number. */
export const withoutItems = (file: Section, ...lists: ReadonlyArray<Items>): FileChange =>
  editToml(file.file, (edit) => {
    for (const path of lists.flatMap((items) => pathsOf(file, items)).toReversed()) edit.remove(path)
  })

const removing = (city: City, name: string): Array<FileChange> => {
  const isIt = (table: Section): boolean => table.text("name") === name
  const isItsAgent = (table: Section): boolean =>
    table.text("dir") === name || table.requiredText("name").startsWith(`${name}/`)
  return [
    // A patch or override that has lost its target is an error.
    ...city.files.map((file) =>
      withoutItems(
        file,
        [["rigs"], isIt],
        [["patches", "rigs"], isIt],
        [["patches", "agent"], isItsAgent],
        [["orders", "overrides"], (table) => table.text("rig") === name],
      ),
    ),
    withoutItems(Section.readOptional(join(city.path, SITE_FILE)), [["rig"], isIt]),
  ]
}

/** Its directory and its beads stay. */
export const removeRig = (cityPath: string, name: string, dryRun: boolean): Effect.Effect<Edited, GcError> =>
  Effect.zipWith(
    editCity(cityPath, { dryRun }, (city) => ({ changes: removing(city, rigNamed(city, name).name) })),
    setSuspension(cityPath, name, undefined, dryRun),
    (config, state) => ({ files: [...config.files, ...state.files] }),
  )
