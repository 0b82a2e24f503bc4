import { basename, dirname, join } from "node:path"
import * as FileSystem from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import { stringify } from "smol-toml"
import { attempt } from "../base/attempt.ts"
import { type GcError, Refusal } from "../base/errors.ts"
import { CITY_FILE, type City, readCity } from "./config/city.ts"
import { isPrefix } from "./config/rigs.ts"

export interface NewCity {
  /** Absolute. It is created if need be. */
  readonly path: string
  readonly name: string | undefined
  readonly prefix: string | undefined
  /** The first is the default. */
  readonly providers: ReadonlyArray<string>
  /** Whether to fill in around a `city.toml` that is already there, rather than refuse. */
  readonly preserveExisting: boolean
}

const HELLO = `formula = "hello"
description = "A first formula. Run it with: gc formula run hello --var name=you"

[requires]
formula_compiler = ">=2.0.0"

[vars.name]
default = "world"

[[steps]]
id = "greet"
title = "Greet {{name}}"
exec = { command = ["echo", "Hello, {{name}}"] }
`

const starterFiles = ({ path, name, prefix, providers }: NewCity): Record<string, string> => {
  const cityName = name || basename(path)
  const catalog = Object.fromEntries(providers.map((provider) => [provider, { base: `builtin:${provider}` }]))
  return {
    "pack.toml": stringify({ pack: { name: cityName, schema: 2 }, imports: { core: { source: "builtin:core" } } }),
    "agents/worker/agent.toml": '# Work slung to "worker" waits for whoever runs: gc hook worker --claim\n',
    "formulas/hello.toml": HELLO,
    ".gc/.gitignore": "*\n",
    // Last, because it is what makes the directory a city: an interrupted init can be run again.
    [CITY_FILE]: stringify({
      workspace: { name: cityName, prefix, provider: providers[0] },
      providers: providers.length > 0 ? catalog : undefined,
    }),
  }
}

const problemWith = ({ prefix, providers }: NewCity): string | undefined => {
  if (prefix !== undefined && !isPrefix(prefix)) return `the prefix "${prefix}" may hold only letters, digits, - and _`
  const provider = providers.find((name) => !/^[a-z][\w-]*$/.test(name))
  return provider === undefined ? undefined : `"${provider}" is not the name of a provider, such as claude or codex`
}

/** Writes the files of a new city. One that exists is left as it is, and is not among those returned. */
export const initCity = (
  request: NewCity,
): Effect.Effect<{ city: City; written: ReadonlyArray<string> }, GcError, FileSystem.FileSystem> =>
  Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    const { path } = request
    const problem = problemWith(request)
    if (problem) return yield* new Refusal("invalid_argument", problem)
    if (!request.preserveExisting && (yield* fs.exists(join(path, CITY_FILE)))) {
      return yield* new Refusal("conflict", `${path} is already a city. --preserve-existing adds what it lacks.`)
    }
    const written: Array<string> = []
    for (const [name, text] of Object.entries(starterFiles(request))) {
      const file = join(path, name)
      if (yield* fs.exists(file)) continue
      yield* fs.makeDirectory(dirname(file), { recursive: true })
      yield* fs.writeFileString(file, text, { flag: "wx" })
      written.push(name)
    }
    return { city: yield* attempt(() => readCity(path)), written }
  }).pipe(
    Effect.mapError((error) =>
      error._tag === "SystemError" || error._tag === "BadArgument"
        ? new Refusal(
            "invalid_argument",
            `cannot make a city in ${request.path}: ${error.description ?? error.message}`,
          )
        : error,
    ),
  )
