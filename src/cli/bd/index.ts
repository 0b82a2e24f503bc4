import { type Command, command } from "../frontend/command.ts"

export const bd: Command = command({
  summary: "Create, find and close beads",
  subcommands: {
    create: async () => (await import("./create.ts")).create,
    show: async () => (await import("./show.ts")).show,
    list: async () => (await import("./list.ts")).list,
    ready: async () => (await import("./ready.ts")).ready,
    update: async () => (await import("./update.ts")).update,
    close: async () => (await import("./close.ts")).close,
    gate: async () => (await import("./gate.ts")).gate,
    dep: async () => (await import("./dep.ts")).dep,
  },
})
