import { existsSync, realpathSync } from "node:fs"
import { basename, join } from "node:path"
import * as Effect from "effect/Effect"
import { stringify } from "smol-toml"
import { attempt } from "../../base/attempt.ts"
import { formatDiagnostic } from "../../base/diagnostic.ts"
import { type GcError, InvalidInput, Refusal, isGcError, messageOf } from "../../base/errors.ts"
import { checkCity } from "../config/check/city.ts"
import { CITY_FILE, readCity } from "../config/city.ts"
import { SITE_FILE } from "../config/machine.ts"
import { Section } from "../config/section.ts"
import { applyChanges } from "../edit/index.ts"
import { type Edited, filesOf } from "../edit/plan.ts"
import { type Installation, installImports } from "../packs/install.ts"
import { LEGACY_LOCK_FILE, LOCK_FILE } from "../packs/lock.ts"
import { NAMED_PACKS } from "../packs/source.ts"
import { makingKnown } from "../rigs/known.ts"
import { checkPrefix } from "../rigs/prefix.ts"
import { type Content, Scaffold, copiesOf, isThere } from "./scaffold.ts"
import { type Choices, packFile, templateFiles } from "./templates.ts"

export interface NewCity {
  /** Absolute. It is created if need be. */
  readonly path: string
  readonly name: string | undefined
  readonly prefix: string | undefined
  /** A template, a city to copy, or a file to use as `city.toml`. */
  readonly source: Choices | { readonly from: string } | { readonly file: string }
  /** Whether to fill in around a `city.toml` that is already there, rather than refuse. */
  readonly preserveExisting: boolean
}

export interface MadeCity extends Edited {
  readonly path: string
  readonly name: string
  /** Those that it would have written, had they not been there. */
  readonly kept: ReadonlyArray<string>
  readonly warnings: ReadonlyArray<string>
}

export const refuseExisting = ({ path, preserveExisting }: Pick<NewCity, "path" | "preserveExisting">): void => {
  if (!preserveExisting && existsSync(join(path, CITY_FILE)))
    throw new Refusal("conflict", `${path} is already a city. --preserve-existing adds what it lacks.`)
}

interface Contents {
  readonly name: string
  readonly files: Readonly<Record<string, Content>>
}

/** A config that is copied keeps every byte, so its name and prefix here go in `.gc/site.toml`. */
const contentsOf = ({ path, name: given, prefix, source }: NewCity): Contents => {
  const fallback = given ?? basename(path)
  if ("template" in source) return { name: fallback, files: templateFiles(fallback, prefix, source) }
  const config = Section.read("file" in source ? source.file : join(source.from, CITY_FILE))
  const own = config.section("workspace").text("name")
  const name = "file" in source ? (given ?? (own || fallback)) : fallback
  const site = { workspace_name: name === (own || basename(path)) ? undefined : name, workspace_prefix: prefix }
  const copies = "file" in source ? { "pack.toml": packFile(name) } : Object.fromEntries(copiesOf(source.from, path))
  const identity = site.workspace_name || prefix ? { [SITE_FILE]: stringify(site) } : {}
  return { name, files: { ...copies, ...identity, [CITY_FILE]: { copyOf: realpathSync(config.file) } } }
}

const onDisk = <A>(path: string, act: () => A): Effect.Effect<A, GcError> =>
  Effect.try({
    try: act,
    catch: (error) =>
      isGcError(error) ? error : new Refusal("invalid_argument", `cannot make a city in ${path}: ${messageOf(error)}`),
  })

const plan = (request: NewCity): Contents & { readonly kept: ReadonlyArray<string> } => {
  if (request.prefix !== undefined) checkPrefix(request.prefix)
  refuseExisting(request)
  const { name, files } = contentsOf(request)
  // city.toml is last, because it is what makes the directory a city: an init that is killed can be run again.
  const all = Object.entries({ ".gc/.gitignore": "*\n", ...files })
    .toSorted(([a], [b]) => Number(a === CITY_FILE) - Number(b === CITY_FILE))
    .map(([file, content]) => [join(request.path, file), content] as const)
  const kept = all.map(([file]) => file).filter(isThere)
  return { name, kept, files: Object.fromEntries(all.filter(([file]) => !kept.includes(file))) }
}

/** A city works without this, so a home that cannot be written is no reason to refuse. */
const makeKnown = (path: string): Effect.Effect<{ files: Array<string>; warnings: Array<string> }> =>
  Effect.match(
    attempt(() => {
      const changes = [makingKnown(path)]
      applyChanges(changes)
      return filesOf(changes)
    }),
    {
      onSuccess: (files) => ({ files, warnings: [] }),
      onFailure: ({ message }) => ({ files: [], warnings: [`--city will not find it by name: ${message}`] }),
    },
  )

/** Writes the files of a new city, and installs its packs. No file that exists is replaced, and a failure leaves none. */
export const initCity = (request: NewCity, dryRun: boolean): Installation<MadeCity> =>
  Effect.gen(function* () {
    const { name, files, kept } = yield* onDisk(request.path, () => plan(request))
    const locks = [LOCK_FILE, LEGACY_LOCK_FILE].map((lock) => join(request.path, lock))
    const absent = locks.filter((lock) => !isThere(lock) && !(lock in files))
    if (dryRun) {
      const pins = "template" in request.source && NAMED_PACKS.has(request.source.template) ? locks.slice(0, 1) : []
      const all = [...Object.keys(files), ...pins, ...filesOf([makingKnown(request.path)])]
      return { path: request.path, name, kept, files: all, warnings: [] }
    }
    const scaffold = new Scaffold()
    return yield* Effect.gen(function* () {
      const city = yield* onDisk(request.path, () => {
        for (const [file, content] of Object.entries(files)) scaffold.add(file, content)
        for (const lock of locks) scaffold.expect(lock)
        return readCity(realpathSync(request.path))
      })
      const installed = yield* installImports(city)
      const errors = checkCity(city.path).diagnostics.filter(({ severity }) => severity === "error")
      if (errors.length > 0) return yield* new InvalidInput(errors)
      const known = yield* makeKnown(city.path)
      return {
        path: city.path,
        name: city.name,
        kept,
        files: [...Object.keys(files), ...absent.filter(isThere), ...known.files],
        warnings: [
          ...installed.warnings.map((warning) => formatDiagnostic(warning).replace(/(^|: )warning: /, "$1")),
          ...known.warnings,
        ],
      }
    }).pipe(Effect.onError(() => Effect.sync(() => scaffold.undo())))
  })
