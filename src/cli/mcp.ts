import { type Command, command } from "./frontend/command.ts"

export const mcp: Command = command({ summary: "mcp", subcommands: {} })
