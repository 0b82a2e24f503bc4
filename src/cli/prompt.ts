import { resolve } from "node:path"
import * as Effect from "effect/Effect"
import { attempt } from "../base/attempt.ts"
import { Refusal } from "../base/errors.ts"
import { readBrief } from "../city/prompts/brief.ts"
import { awaitWriter, checkDestination, delegate, draftPrompt, savePrompt } from "../city/prompts/synth.ts"
import { type Command, command, Globals } from "./frontend/command.ts"
import * as flag from "./frontend/flag.ts"
import { caller, cityWorkspace, creating, withProcesses } from "./layers.ts"
import { print } from "./output.ts"
import { withProgress } from "./terminal.ts"

const WAIT_MS = 600_000

const synth: Command = command({
  summary: "Have a model write an agent's prompt template",
  details:
    "With --rig the agent is for that project, and otherwise for the city. Read the result before you rely on it.",
  examples: [
    "gc prompt synth --role reviewer --rig shop --write",
    "gc prompt synth --role mayor --writer-agent scribe --wait",
  ],
  flags: {
    role: flag.text("--role NAME", "The agent to write it for (required)"),
    provider: flag.text("--provider NAME", "The provider to ask (default: the workspace's)"),
    file: flag.text("--meta-prompt FILE", "A brief of your own, with its actions in [[ ]]"),
    write: flag.boolean("--write", "Save it as agents/NAME/prompt.template.md, rather than print it"),
    force: flag.boolean("--force", "Replace that file"),
    writer: flag.text("--writer-agent AGENT", "Sling the work to this agent, which always saves it"),
    wait: flag.boolean("--wait", "With --writer-agent, wait until it is done"),
    timeout: flag.duration("--wait-timeout DURATION", "How long to wait (default: 10m)"),
  },
  run: ({ role, provider, file, write, force, writer, wait, timeout = WAIT_MS }) =>
    Effect.gen(function* () {
      if (wait && !writer) return yield* new Refusal("invalid_argument", "--wait needs --writer-agent")
      const [workspace, globals] = [yield* cityWorkspace, yield* Globals]
      const { place } = workspace
      const rig = globals.rig && place.rig?.name
      const brief = yield* attempt(() => readBrief(place.city, { role, provider, rig, file: file && resolve(file) }))
      const wrote = print(`Wrote ${brief.destination.file}`)
      if (write || writer) yield* checkDestination(brief, force)
      if (writer) {
        const id = yield* creating(workspace, delegate(place, brief, writer, caller.actor))
        yield* print(`${writer} will write ${brief.destination.file}. To follow it: gc run show ${id}`)
        return yield* wait
          ? Effect.zipRight(withProgress(`Waiting for ${id}`, creating(workspace, awaitWriter(id, timeout))), wrote)
          : Effect.void
      }
      const text = yield* withProgress(
        `Asking ${brief.provider.displayName}`,
        withProcesses(draftPrompt(brief, process.env)),
      )
      if (!write) return yield* print(text)
      return yield* savePrompt(brief, text, new Date()).pipe(
        Effect.tapError(() => print(text)),
        Effect.zipRight(wrote),
      )
    }),
})

export const prompt: Command = command({
  summary: "Write agents' prompt templates",
  subcommands: { synth: async () => synth },
})
