import { type Command, command } from "../frontend/command.ts"

export const runtime: Command = command({
  summary: "Test a program that runs agents' sessions",
  subcommands: {
    check: async () => (await import("./check.ts")).check,
    "workdir-export": async () => (await import("./export.ts")).workdirExport,
    conformance: async () => (await import("./check.ts")).conformance,
  },
})
