import { type Command, command } from "../frontend/command.ts"

export const config: Command = command({ summary: "config", subcommands: {} })
