import { type Command, command } from "../frontend/command.ts"

const [look, change] = [() => import("./look.ts"), () => import("./change.ts")]

export const mol: Command = command({
  summary: "Work through a molecule or a workflow, step by step",
  details: "Without an id, each is about the one that you hold a step in, or have attached to.",
  subcommands: {
    status: async () => (await look()).status,
    current: async () => (await look()).current,
    progress: async () => (await look()).progress,
    dag: async () => (await import("./dag.ts")).dag,
    step: async () => (await change()).step,
    attach: async () => (await change()).attach,
    detach: async () => (await change()).detach,
    burn: async () => (await change()).burn,
    squash: async () => (await change()).squash,
  },
})
