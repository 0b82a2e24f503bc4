import { type Command, command } from "../frontend/command.ts"

export const agent: Command = command({
  summary: "Manage the agents that work is routed to",
  examples: ["gc agent add --name reviewer", "gc agent list"],
  subcommands: {
    add: async () => (await import("./change.ts")).add,
    list: async () => (await import("./list.ts")).list,
    "is-foreign": async () => (await import("./foreign.ts")).isForeign,
    suspend: async () => (await import("./change.ts")).suspend,
    resume: async () => (await import("./change.ts")).resume,
  },
})
