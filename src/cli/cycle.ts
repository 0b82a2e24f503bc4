import * as Effect from "effect/Effect"
import { cycle as cycleFrom } from "../city/sessions/cycle.ts"
import { type Command, command } from "./frontend/command.ts"
import * as flag from "./frontend/flag.ts"
import { reading } from "./layers.ts"
import { print } from "./output.ts"
import { withSession } from "./session/scope.ts"

const move = (word: string, by: 1 | -1): Command =>
  command({
    summary: `Switch to the ${by > 0 ? "next" : "previous"} session of this one's group`,
    examples: [`gc cycle ${word}`, `gc cycle ${word} --session shop/claude-1`],
    flags: { name: flag.text("--session SESSION", "The one to leave (default: the caller's)") },
    run: ({ name }) =>
      withSession(reading, { name }, (target, viewer) =>
        Effect.flatMap(cycleFrom(viewer, target, by), ({ alias }) => print(`Switched to ${alias}.`)),
      ),
  })

export const cycle: Command = command({
  summary: "Move your terminal between related tmux sessions",
  details:
    "A pool is a group. So are the named sessions of one agent, and the other named sessions of a rig or the city.",
  subcommands: { next: async () => move("next", 1), prev: async () => move("prev", -1) },
})
