import { type Command, command } from "./frontend/command.ts"

export const suspend: Command = command({ summary: "suspend", subcommands: {} })

export const resume: Command = command({ summary: "resume", subcommands: {} })
