import { type Command, command } from "../frontend/command.ts"

export const supervisor: Command = command({
  summary: "Manage the one process that serves this machine's cities",
  examples: ["gc supervisor status", "gc supervisor logs -f"],
  hidden: ["city"],
  subcommands: {
    start: async () => (await import("./control.ts")).start,
    stop: async () => (await import("./control.ts")).stop,
    status: async () => (await import("./control.ts")).status,
    reload: async () => (await import("./control.ts")).reload,
    run: async () => (await import("./run.ts")).run,
    logs: async () => (await import("./logs.ts")).logs,
    install: async () => (await import("./service.ts")).install,
    uninstall: async () => (await import("./service.ts")).uninstall,
    city: async () => (await import("./thread.ts")).thread,
  },
})
