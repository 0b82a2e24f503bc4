import { type Command, command } from "./frontend/command.ts"

export const root: Command = command({
  summary: "Run durable workflows, and route their steps to commands, agents and people",
  subcommands: {
    formula: async () => (await import("./formula/index.ts")).formula,
    bd: async () => (await import("./bd/index.ts")).bd,
    convoy: async () => (await import("./convoy.ts")).convoy,
    worker: async () => (await import("./worker.ts")).worker,
    init: async () => (await import("./init.ts")).init,
    help: async () => (await import("./help.ts")).help(root),
    version: async () => (await import("./version.ts")).version,
  },
})
