import { resolve } from "node:path"
import * as Effect from "effect/Effect"
import { Refusal } from "../../base/errors.ts"
import { addRig } from "../../city/rigs/add.ts"
import { EDIT_FLAGS, reportEdit } from "../edited.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { withProcesses } from "../layers.ts"
import { printError } from "../output.ts"
import { currentPlace } from "../place.ts"

export const add: Command = command({
  summary: "Make a project's directory a rig of the city",
  details: `Nothing is written in the directory, which is made if need be. For a rig that city.toml
already has, this only records where it is on this machine.`,
  examples: ["gc rig add ~/shop", "gc rig add ~/shop --include packs/review --prefix sh", "gc rig add ~/old --adopt"],
  args: { path: argument.required("path") },
  flags: {
    name: flag.text("--name NAME", "The rig's name (default: the directory's)"),
    prefix: flag.text("--prefix PREFIX", "How its beads' ids start (default: from the name)"),
    defaultBranch: flag.text("--default-branch BRANCH", "Its mainline (default: origin's, or the current branch)"),
    includes: flag.list("--include SOURCE", "A pack to import, in place of those in [defaults.rig]"),
    adopt: flag.boolean("--adopt", "Take the prefix from the .beads/ that it has"),
    startSuspended: flag.boolean("--start-suspended", "Keep its agents from work until it is resumed"),
    gitUrl: flag.text("--git-url URL", "Refused: it is for a city on another machine"),
    ...EDIT_FLAGS,
  },
  run: (flags) =>
    Effect.gen(function* () {
      if (flags.gitUrl !== undefined)
        return yield* new Refusal(
          "invalid_argument",
          "--git-url is for a remote city. Clone it, and add the directory.",
        )
      const { city } = yield* currentPlace
      const options = { cwd: process.cwd(), dryRun: flags.dryRun }
      const { rig, isNew, files } = yield* withProcesses(
        addRig(city.path, { ...flags, path: resolve(flags.path) }, options),
      )
      const { name, path, prefix, suspended } = rig
      if (!isNew && (flags.includes.length > 0 || flags.startSuspended || flags.defaultBranch))
        yield* printError(
          `warning: rig ${name} exists, so --include, --default-branch and --start-suspended have no effect`,
        )
      const adopted = flags.adopt ? "\nIts .beads/ is unchanged. To bring its beads over, run there: gc bd import" : ""
      yield* reportEdit(flags, {
        command: "rig add",
        message: `${isNew ? "Added rig" : "Rig"} ${name} ${isNew ? "" : "is "}at ${path}, with the prefix ${prefix}${adopted}`,
        files,
        fields: { name, rig: name, path, prefix, default_branch: rig.defaultBranch, suspended },
      })
    }),
})
