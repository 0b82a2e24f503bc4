import { type Command, command } from "../frontend/command.ts"

export const formula: Command = command({
  summary: "Inspect and run formulas",
  subcommands: {
    list: async () => (await import("./list.ts")).list,
    show: async () => (await import("./show.ts")).show,
    create: async () => (await import("./create.ts")).create,
    cook: async () => (await import("./cook.ts")).cook,
    run: async () => (await import("./run.ts")).run,
    "version-check": async () => (await import("./version-check.ts")).versionCheck,
  },
})
