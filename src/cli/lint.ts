import { type Command, command } from "./frontend/command.ts"

export const lint: Command = command({ summary: "lint", subcommands: {} })
