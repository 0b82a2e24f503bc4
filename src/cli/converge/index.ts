import { type Command, command } from "../frontend/command.ts"

const [change, read] = [() => import("./change.ts"), () => import("./read.ts")]

export const converge: Command = command({
  summary: "Repeat a formula until a script or a person approves its work",
  subcommands: {
    create: async () => (await change()).create,
    list: async () => (await read()).list,
    status: async () => (await read()).status,
    approve: async () => (await change()).approve,
    iterate: async () => (await change()).iterate,
    stop: async () => (await change()).stop,
    retry: async () => (await change()).retry,
    "test-gate": async () => (await read()).testing("gate"),
    "test-trigger": async () => (await read()).testing("trigger"),
  },
})
