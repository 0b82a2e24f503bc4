import { type Command, command } from "./frontend/command.ts"

export const event: Command = command({ summary: "Record an event", subcommands: {} })
