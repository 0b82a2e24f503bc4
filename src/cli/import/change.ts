import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { formatDiagnostic } from "../../base/diagnostic.ts"
import { readCity } from "../../city/config/city.ts"
import { inTurn } from "../../city/edit/turn.ts"
import { addImport } from "../../city/packs/add.ts"
import { nameOf } from "../../city/packs/imports.ts"
import { type Installed, installImports, upgradeImports } from "../../city/packs/install.ts"
import { type Pin, shaOf } from "../../city/packs/lock.ts"
import { removeImport } from "../../city/packs/remove.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { withProcesses } from "../layers.ts"
import { print, printError } from "../output.ts"
import { withProgress } from "../terminal.ts"
import { importScope } from "./scope.ts"

const brief = ({ version }: Pin): string => shaOf(version)?.slice(0, 12) ?? version

/** The headline, and then each pin that has moved. */
const report = (headline: string, { packs, warnings }: Installed): Effect.Effect<void> =>
  Effect.zipRight(
    Effect.forEach(warnings, (warning) => printError(formatDiagnostic(warning))),
    print([
      headline,
      ...packs
        .filter(({ pin, before }) => pin.commit !== before?.commit)
        .map((pack) => `  ${nameOf(pack.import)}: ${pack.before ? `${brief(pack.before)} -> ` : ""}${brief(pack.pin)}`),
    ]),
  )

export const add: Command = command({
  summary: "Import a pack, and install it",
  details: `The source is a path, a git URL with an optional //subpath and #ref, a GitHub tree URL,
or the name gastown or gascity. A path outside the city that is committed in a git
repository is imported at its current commit. With --rig, only that rig imports it.`,
  examples: [
    "gc import add ./packs/review",
    "gc import add https://github.com/acme/packs/tree/main/review --version '^1.2'",
    "gc import add git@github.com:acme/packs.git//review --name qa --rig shop",
  ],
  args: { source: argument.required("source") },
  flags: {
    name: flag.text("--name NAME", "The name to import it under (default: the end of the source)"),
    version: flag.text("--version RANGE", "A range of tags such as ^1.2, or sha:COMMIT"),
  },
  run: ({ source, name, version }) =>
    Effect.gen(function* () {
      const { city, rig } = yield* importScope
      const addition = { source, name: name || undefined, version: version || undefined, rig, cwd: process.cwd() }
      const added = yield* inTurn(
        city.path,
        "config",
        withProgress("Fetching packs", withProcesses(addImport(city.path, addition))),
      )
      yield* report(`Added import "${added.name}" from ${added.source}`, added)
    }),
})

export const remove: Command = command({
  summary: "Stop importing a pack",
  examples: ["gc import remove review", "gc import remove review --rig shop"],
  args: { name: argument.required("name") },
  run: ({ name }) =>
    Effect.gen(function* () {
      const { city, rig } = yield* importScope
      yield* inTurn(
        city.path,
        "config",
        attempt(() => removeImport(readCity(city.path), name, rig)),
      )
      yield* print(`Removed import "${name}"`)
    }),
})

export const install: Command = command({
  summary: "Fetch the packs that the city and its rigs import",
  details: "It keeps to packs.lock, and chooses a version only for an import that the lock does not fit.",
  examples: ["gc import install"],
  run: () =>
    Effect.gen(function* () {
      const { city } = yield* importScope
      const installed = yield* withProgress("Fetching packs", withProcesses(installImports(city)))
      yield* report(`Installed ${installed.remotes} remote import(s)`, installed)
    }),
})

export const upgrade: Command = command({
  summary: "Move imports to the newest versions that they allow",
  examples: ["gc import upgrade", "gc import upgrade review"],
  args: { name: argument.optional("name") },
  run: ({ name }) =>
    Effect.gen(function* () {
      const { city, rig } = yield* importScope
      const installed = yield* withProgress("Fetching packs", withProcesses(upgradeImports(city, name, rig)))
      const moved = installed.packs.filter(({ pin, before }) => pin.commit !== before?.commit).length
      const what = name === undefined ? `${moved} remote import(s)` : `import "${name}"`
      yield* report(moved > 0 ? `Upgraded ${what}` : "Nothing newer is allowed.", installed)
    }),
})
