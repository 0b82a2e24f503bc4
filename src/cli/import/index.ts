import { type Command, command } from "../frontend/command.ts"

export const imports: Command = command({ summary: "imports", subcommands: {} })
