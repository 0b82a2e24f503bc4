// `cities.toml`: the cities that the supervisor serves, under names that hold on this machine.
import { existsSync, realpathSync } from "node:fs"
import { basename, join } from "node:path"
import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { type GcError, Refusal } from "../../base/errors.ts"
import { CITY_FILE } from "../config/city.ts"
import { Section } from "../config/section.ts"
import { makePrivateDirectory, registryFile } from "./files.ts"
import type { TomlEdit } from "../edit/index.ts"

export interface Registration {
  readonly name: string
  readonly path: string
}

export const realPath = (path: string): string => (existsSync(path) ? realpathSync(path) : path)

export const readRegistry = (home: string): Array<Registration> =>
  Section.readOptional(registryFile(home))
    .sections("cities")
    .map((entry) => {
      const path = realPath(entry.resolvePath(entry.requiredText("path")))
      return { name: entry.text("name") || basename(path), path }
    })

const change = (home: string, body: (edit: TomlEdit, entries: Array<Registration>) => void) =>
  Effect.gen(function* () {
    const [{ applyChanges, editToml }, { inTurnAt }] = yield* Effect.promise(() =>
      Promise.all([import("../edit/index.ts"), import("../edit/turn.ts")]),
    )
    const write = attempt(() => applyChanges([editToml(registryFile(home), (edit) => body(edit, readRegistry(home)))]))
    return yield* inTurnAt(yield* attempt(() => makePrivateDirectory(home)), "registry", write)
  })

const removeWhere = (edit: TomlEdit, entries: Array<Registration>, goes: (entry: Registration) => boolean): void => {
  for (const [at, entry] of [...entries.entries()].toReversed()) if (goes(entry)) edit.remove(["cities", at])
}

/** A city that has been deleted gives up its name. */
export const refuseTakenName = (entries: ReadonlyArray<Registration>, { name, path }: Registration): void => {
  const rival = entries.find((one) => one.name === name && one.path !== path && existsSync(join(one.path, CITY_FILE)))
  if (rival)
    throw new Refusal(
      "conflict",
      `the city in ${rival.path} is already registered as "${name}". Start this one with: gc register --name NAME`,
    )
}

export const register = (home: string, { name, path }: Registration): Effect.Effect<void, GcError> =>
  change(home, (edit, entries) => {
    refuseTakenName(entries, { name, path })
    const at = entries.findIndex((entry) => entry.path === path)
    if (at < 0) edit.append(["cities"], { path, name })
    else edit.set(["cities", at, "name"], name)
    removeWhere(edit, entries, (entry) => entry.name === name && entry.path !== path)
  })

/** Writes nothing for a city that is not listed. */
export const unregister = (home: string, path: string): Effect.Effect<void, GcError> =>
  Effect.gen(function* () {
    const isIt = (entry: Registration): boolean => entry.path === path
    if (yield* attempt(() => readRegistry(home).some(isIt)))
      yield* change(home, (edit, entries) => removeWhere(edit, entries, isIt))
  })
