import { type Command, command } from "../frontend/command.ts"

export const order: Command = command({ summary: "Work that starts by itself", subcommands: {} })
