import { type Command, command } from "../frontend/command.ts"

export const agent: Command = command({ summary: "agent", subcommands: {} })
