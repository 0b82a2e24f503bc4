import * as Effect from "effect/Effect"
import { readConfig, setConfig } from "../../city/beads/settings.ts"
import * as argument from "../frontend/argument.ts"
import { type Action, type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { creating, currentWorkspace, reading } from "../layers.ts"
import { print, printJson } from "../output.ts"
import { confirm } from "./confirm.ts"

const KEY = argument.required("key")
const CORE_TYPES = "task bug feature chore epic decision spike story milestone".split(" ")

const current = Effect.flatMap(currentWorkspace, (workspace) => reading(workspace, readConfig(workspace.place)))

const change = (key: string, value: string | undefined, json: boolean): Action =>
  Effect.gen(function* () {
    const workspace = yield* currentWorkspace
    yield* creating(workspace, setConfig(workspace.place, key, value))
    yield* confirm(json, { key, value }, value === undefined ? `Unset ${key}` : `Set ${key} = ${value}`)
  })

const set = command({
  summary: "Keep a setting",
  examples: ["gc bd config set types.custom incident,review"],
  args: { key: KEY, value: argument.required("value") },
  flags: { json: flag.json },
  run: ({ key, value, json }) => change(key, value, json),
})

const unset = command({
  summary: "Remove a setting",
  examples: ["gc bd config unset types.custom"],
  args: { key: KEY },
  flags: { json: flag.json },
  run: ({ key, json }) => change(key, undefined, json),
})

const get = command({
  summary: "Print a setting",
  examples: ["gc bd config get issue_prefix"],
  args: { key: KEY },
  flags: { json: flag.json },
  run: ({ key, json }) =>
    Effect.flatMap(current, (all) =>
      json ? printJson({ key, value: all.get(key) ?? "" }) : print(all.get(key) ?? `${key} (not set)`),
    ),
})

const list = command({
  summary: "Print every setting",
  examples: ["gc bd config list"],
  flags: { json: flag.json },
  run: ({ json }) =>
    Effect.flatMap(current, (all) =>
      json ? printJson(Object.fromEntries(all)) : print([...all].map(([key, value]) => `${key} = ${value}`)),
    ),
})

export const config: Command = command({
  summary: "Keep settings for scripts, for each rig",
  subcommands: { get: async () => get, list: async () => list, set: async () => set, unset: async () => unset },
})

export const types: Command = command({
  summary: "List the usual types of bead, and those in types.custom",
  details: "A bead may have any other type too.",
  examples: ["gc bd types"],
  flags: { json: flag.json },
  run: ({ json }) =>
    Effect.flatMap(current, (all) => {
      const custom = all.get("types.custom")?.match(/[^\s,"[\]]+/g) ?? []
      const core = CORE_TYPES.map((name) => ({ name }))
      return json ? printJson({ core_types: core, custom_types: custom }) : print([...CORE_TYPES, ...custom])
    }),
})
