import { type Command, command } from "../frontend/command.ts"

export const mail: Command = command({ summary: "mail", subcommands: {} })
