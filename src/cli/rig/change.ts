import * as Effect from "effect/Effect"
import { removeRig } from "../../city/rigs/remove.ts"
import { setSuspension } from "../../city/rigs/suspend.ts"
import { EDIT_FLAGS, reportEdit } from "../edited.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, command } from "../frontend/command.ts"
import { namedRig } from "./named.ts"

const switching = (action: "suspend" | "resume", summary: string): Command =>
  command({
    summary,
    details: "The choice holds on this machine, and beats suspended_on_start. No committed file changes.",
    examples: [`gc rig ${action} shop`],
    args: { name: argument.optional("name") },
    flags: EDIT_FLAGS,
    run: ({ name, ...flags }) =>
      Effect.gen(function* () {
        const { city, rig } = yield* namedRig(name)
        const suspended = action === "suspend"
        const { files } = yield* setSuspension(city.path, rig.name, suspended, flags.dryRun)
        const message = `${suspended ? "Suspended" : "Resumed"} rig ${rig.name}`
        const fields = { name: rig.name, rig: rig.name, suspended }
        yield* reportEdit(flags, { command: `rig ${action}`, message, files, fields })
      }),
  })

export const suspend: Command = switching("suspend", "Stop a rig's agents from taking work")

export const resume: Command = switching("resume", "Let a suspended rig's agents take work again")

export const remove: Command = command({
  summary: "Take a rig out of the city's config",
  details: "The patches and order overrides for it go too. Its directory and its beads stay.",
  examples: ["gc rig remove shop"],
  args: { name: argument.required("name") },
  flags: EDIT_FLAGS,
  run: ({ name, ...flags }) =>
    Effect.gen(function* () {
      const { city, rig } = yield* namedRig(name)
      const { files } = yield* removeRig(city.path, name, flags.dryRun)
      const message = `Removed rig ${name}. Its directory and its beads (${rig.prefix}-*) are kept.`
      yield* reportEdit(flags, { command: "rig remove", message, files, fields: { name, rig: name } })
    }),
})
