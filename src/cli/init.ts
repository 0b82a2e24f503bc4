import { resolve } from "node:path"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import * as Effect from "effect/Effect"
import { initCity } from "../city/init.ts"
import * as argument from "./frontend/argument.ts"
import { type Command, Globals, command } from "./frontend/command.ts"
import * as flag from "./frontend/flag.ts"
import { print, printResult } from "./output.ts"

export const init: Command = command({
  summary: "Make a directory into a city",
  details: "It writes the config, one agent and one formula. No file that exists is changed.",
  examples: ["gc init my-city", "gc init . --name shop --default-provider claude"],
  args: { path: argument.optional("path") },
  flags: {
    name: flag.text("--name NAME", "The city's name (default: the directory's)"),
    prefix: flag.text("--prefix PREFIX", "How its beads' ids start (default: from the name)"),
    provider: flag.text("--default-provider NAME", "The coding agent to configure, such as claude"),
    providers: flag.commaList("--providers NAMES", "Other coding agents to configure"),
    preserveExisting: flag.boolean("--preserve-existing", "In an existing city, add only the files that it lacks"),
    noStart: flag.boolean("--no-start", "Start nothing (always so)"),
    skipReadiness: flag.boolean("--skip-provider-readiness", "Do not check that providers are installed (always so)"),
    yes: flag.boolean("--yes", "Ask no questions (always so)"),
    json: flag.json,
  },
  run: ({ path, name, prefix, provider, providers, preserveExisting, json }) =>
    Effect.gen(function* () {
      const globals = yield* Globals
      const { city, written } = yield* initCity({
        path: resolve(path ?? globals.city ?? "."),
        name,
        prefix,
        providers: provider ? [provider, ...providers] : providers,
        preserveExisting,
      })
      yield* json
        ? printResult({ city_path: city.path, city_name: city.name, mode: "default", provider, written })
        : print([
            `City "${city.name}" is in ${city.path}`,
            ...written.map((file) => `  wrote ${file}`),
            "In that directory, try: gc formula run hello",
          ])
    }).pipe(Effect.provide(NodeFileSystem.layer)),
})
