import { type Command, command } from "../frontend/command.ts"

export const runtime: Command = command({
  summary: "Drain and restart sessions, and test a program that runs them",
  subcommands: {
    drain: async () => (await import("./drain.ts")).drain,
    undrain: async () => (await import("./drain.ts")).undrain,
    "drain-check": async () => (await import("./drain.ts")).drainCheck,
    "drain-ack": async () => (await import("./drain.ts")).drainAck,
    heartbeat: async () => (await import("./drain.ts")).heartbeat,
    "request-restart": async () => (await import("./drain.ts")).restart,
    check: async () => (await import("./check.ts")).check,
    "workdir-export": async () => (await import("./export.ts")).workdirExport,
    conformance: async () => (await import("./check.ts")).conformance,
  },
})
