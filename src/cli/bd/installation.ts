// What installers ask of Beads before they use it.
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { checkPrefix } from "../../city/beads/settings.ts"
import { prefixOf } from "../../city/workspace.ts"
import { Store } from "../../engine/store.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { anyWorkspace, currentWorkspace, reading, serving } from "../layers.ts"
import { columns, print, printError, printJson } from "../output.ts"
import { confirm } from "./confirm.ts"

/** The release of Beads whose commands and JSON these follow. */
const BEADS_VERSION = "1.0.5"

export const version: Command = command({
  summary: "Print the version of Beads that these commands follow",
  examples: ["gc bd version"],
  flags: { json: flag.json },
  run: ({ json }) =>
    json
      ? printJson({ version: BEADS_VERSION, build: "gascity-ts" })
      : print(`bd version ${BEADS_VERSION} (gascity-ts)`),
})

export const context: Command = command({
  summary: "Print where the beads are kept",
  examples: ["gc bd context --json"],
  flags: { json: flag.json },
  run: ({ json }) =>
    Effect.gen(function* () {
      const workspace = yield* currentWorkspace
      const { place, home, store } = workspace
      const [root, scheme] = [place?.rig?.path ?? home, /^(\w+):\/\//.exec(store)?.[1]]
      const facts = {
        backend: scheme ?? "sqlite",
        // A URL may hold a password, which the store's own name leaves out.
        database: scheme ? (yield* reading(workspace, Store)).name : store,
        repo_root: root,
        beads_dir: join(root, ".beads"),
        issue_prefix: prefixOf(place),
        bd_version: BEADS_VERSION,
      }
      yield* json ? printJson(facts) : print(columns(Object.entries(facts)))
    }),
})

export const init: Command = command({
  summary: "Make the store, if there is none",
  details: "The first write does this too. A .beads directory is never made or changed.",
  examples: ["gc bd init"],
  flags: {
    prefix: flag.text("-p, --prefix PREFIX", "Fail unless ids here start with this"),
    plain: flag.boolean(
      "--non-interactive, --stealth, --skip-agents, --skip-hooks",
      "Ask nothing, and add no hooks or tracked files (always so)",
    ),
    server: flag.boolean("--server", "Has no effect: [storage] in city.toml names a server"),
    database: flag.text("--database NAME", "Has no effect: a city has one store"),
    json: flag.json,
  },
  run: ({ prefix, server, database, json }) =>
    Effect.gen(function* () {
      const workspace = yield* anyWorkspace
      if (prefix !== undefined) yield* attempt(() => checkPrefix(workspace.place, prefix))
      const [{ name }, start] = [yield* serving(workspace, Store), prefixOf(workspace.place)]
      if (server || database !== undefined) yield* printError("--server and --database have no effect here.")
      yield* confirm(json, { database: name, prefix: start }, `✓ Beads that start with ${start}- are kept in ${name}`)
    }),
})
