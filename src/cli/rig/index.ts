import { type Command, command } from "../frontend/command.ts"

export const rig: Command = command({ summary: "rig", subcommands: {} })
