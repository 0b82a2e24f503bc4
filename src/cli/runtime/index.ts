import { type Command, command } from "../frontend/command.ts"

export const runtime: Command = command({ summary: "runtime", subcommands: {} })
