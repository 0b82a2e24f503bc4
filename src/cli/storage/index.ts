import { type Command, command } from "../frontend/command.ts"
import { migrate, preflight } from "./move.ts"
import { status } from "./status.ts"

export const storage: Command = command({
  summary: "Look at the store, back it up, or move it to another database",
  subcommands: {
    status: async () => status,
    preflight: async () => preflight,
    migrate: async () => migrate,
    backup: async () => (await import("./backup.ts")).backup,
    restore: async () => (await import("./backup.ts")).restore,
  },
})
