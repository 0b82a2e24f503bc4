import { type Command, command } from "./frontend/command.ts"

export const skill: Command = command({ summary: "skill", subcommands: {} })
