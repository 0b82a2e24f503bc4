import { type Command, command } from "../frontend/command.ts"

export const order: Command = command({
  summary: "Inspect and run orders: work that starts by itself",
  details: "Each orders/<name>.toml pairs a trigger with a formula or a command. They fire while gc worker runs.",
  subcommands: {
    list: async () => (await import("./list.ts")).list,
    show: async () => (await import("./show.ts")).show,
    check: async () => (await import("./check.ts")).check,
    run: async () => (await import("./run.ts")).run,
    history: async () => (await import("./history.ts")).history,
    "sweep-tracking": async () => (await import("./sweep.ts")).sweepTracking,
    "sweep-nudge-mail": async () => (await import("../mail/sweep.ts")).sweepNudgeMail,
  },
})
