import { type Command, command } from "../frontend/command.ts"

export const imports: Command = command({
  summary: "Add, install and inspect the packs that a city imports",
  subcommands: {
    add: async () => (await import("./change.ts")).add,
    remove: async () => (await import("./change.ts")).remove,
    install: async () => (await import("./change.ts")).install,
    upgrade: async () => (await import("./change.ts")).upgrade,
    list: async () => (await import("./inspect.ts")).list,
    status: async () => (await import("./inspect.ts")).status,
    check: async () => (await import("./inspect.ts")).check,
    why: async () => (await import("./inspect.ts")).why,
    prune: async () => (await import("./prune.ts")).prune,
    credential: async () => (await import("./credential.ts")).credential,
  },
})
