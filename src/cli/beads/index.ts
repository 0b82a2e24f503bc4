import { type Command, command } from "../frontend/command.ts"

export const beads: Command = command({
  summary: "Read beads across all rigs, and check on their store",
  subcommands: {
    list: async () => (await import("./read.ts")).list,
    show: async () => (await import("./read.ts")).show,
    "metadata-cas": async () => (await import("./swap.ts")).swap,
    health: async () => (await import("./health.ts")).health,
  },
})
