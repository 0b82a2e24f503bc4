import { type Command, command } from "../frontend/command.ts"

export const pack: Command = command({ summary: "pack", subcommands: {} })
