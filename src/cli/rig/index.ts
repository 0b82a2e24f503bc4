import { type Command, command } from "../frontend/command.ts"

export const rig: Command = command({
  summary: "Manage the projects that a city works on",
  examples: ["gc rig add ~/shop", "gc rig list"],
  subcommands: {
    add: async () => (await import("./add.ts")).add,
    list: async () => (await import("./list.ts")).list,
    status: async () => (await import("./status.ts")).status,
    restart: async () => (await import("./restart.ts")).restart,
    suspend: async () => (await import("./change.ts")).suspend,
    resume: async () => (await import("./change.ts")).resume,
    remove: async () => (await import("./change.ts")).remove,
  },
})
