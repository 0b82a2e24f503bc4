import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { configError } from "../../city/status/config.ts"
import { registryFile } from "../../city/supervisor/files.ts"
import { findSupervisor } from "../../city/supervisor/launch.ts"
import { readRegistry } from "../../city/supervisor/registry.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { columns, print, printResult } from "../output.ts"
import { self } from "../supervisor/self.ts"

const list: Command = command({
  summary: "List the cities that are registered with the supervisor",
  examples: ["gc cities --json"],
  flags: { json: flag.json },
  run: ({ json }) =>
    Effect.gen(function* () {
      const entries = yield* attempt(() => readRegistry(self.home))
      const served = yield* Effect.orElseSucceed(
        Effect.map(findSupervisor(self.home), (found) => found?.cities ?? []),
        () => undefined,
      )
      const cities = entries.map((entry) => {
        const { state = served ? "stopped" : "unknown", error } = served?.find(({ path }) => path === entry.path) ?? {}
        return { ...entry, status: state, error: error ?? configError(entry.path) }
      })
      if (json) return yield* printResult({ registry_path: registryFile(self.home), cities })
      if (cities.length === 0) return yield* print('No cities are registered. "gc start" registers one.')
      yield* print([
        ...columns([["NAME", "PATH", "STATUS"], ...cities.map(({ name, path, status }) => [name, path, status])]),
        ...cities.flatMap(({ name, error }) => (error ? `${name}: ${error}` : [])),
      ])
    }),
})

export const cities: Command = { ...list, subcommands: { list: async () => list } }
