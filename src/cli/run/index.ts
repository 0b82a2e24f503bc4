import { type Command, command } from "../frontend/command.ts"

export const run: Command = command({
  summary: "Follow and steer runs",
  subcommands: {
    list: async () => (await import("./list.ts")).list,
    show: async () => (await import("./show.ts")).show,
    logs: async () => (await import("./logs.ts")).logs,
    signal: async () => (await import("./steer.ts")).signal,
    pause: async () => (await import("./steer.ts")).pause,
    resume: async () => (await import("./steer.ts")).resume,
    cancel: async () => (await import("./steer.ts")).cancel,
    retry: async () => (await import("./steer.ts")).retry,
  },
})
