import * as Effect from "effect/Effect"
import { Refusal } from "../../base/errors.ts"
import { addAgent } from "../../city/agents/add.ts"
import { setAgentSuspension } from "../../city/agents/suspend.ts"
import { EDIT_FLAGS, reportEdit } from "../edited.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, Globals, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { currentPlace } from "../place.ts"

export const add: Command = command({
  summary: "Make agents/NAME/, with a prompt to edit",
  examples: ["gc agent add --name reviewer", "gc agent add --name tester --dir shop --prompt-template test.md"],
  flags: {
    name: flag.text("--name NAME", "The agent's name (required)"),
    dir: flag.text("--dir RIG", "The rig that it serves (default: the city)"),
    prompt: flag.text("--prompt-template FILE", "A prompt to copy, relative to the city"),
    suspended: flag.boolean("--suspended", "Keep it from work until it is resumed"),
    ...EDIT_FLAGS,
  },
  run: ({ name, dir, prompt, suspended, ...flags }) =>
    Effect.gen(function* () {
      if (name === undefined) return yield* new Refusal("invalid_argument", "--name is required")
      const { city } = yield* currentPlace
      const rig = dir || (yield* Globals).rig
      const added = yield* addAgent(city.path, { name, rig, prompt, suspended }, flags.dryRun)
      yield* reportEdit(flags, {
        command: "agent add",
        message: `Added agent ${added.address}. Its prompt is ${added.files.at(-1)}`,
        files: added.files,
        fields: { name: added.name, qualified_name: added.address, suspended },
      })
    }),
})

const switching = (action: "suspend" | "resume", summary: string): Command =>
  command({
    summary,
    details: "It edits the agent's own table or, for an agent from a pack, a patch in city.toml.",
    examples: [`gc agent ${action} worker`, `gc agent ${action} shop/review.tester --dry-run`],
    args: { name: argument.required("name") },
    flags: EDIT_FLAGS,
    run: ({ name, ...flags }) =>
      Effect.gen(function* () {
        const { city, rig } = yield* currentPlace
        const suspended = action === "suspend"
        const { agent, files } = yield* setAgentSuspension(city.path, { name, rig: rig?.name }, suspended, flags.dryRun)
        const message = `${suspended ? "Suspended" : "Resumed"} agent ${agent.address}`
        const fields = { name: agent.name, qualified_name: agent.address, suspended }
        yield* reportEdit(flags, { command: `agent ${action}`, message, files, fields })
      }),
  })

export const suspend: Command = switching("suspend", "Stop an agent from taking work")

export const resume: Command = switching("resume", "Let a suspended agent take work again")
