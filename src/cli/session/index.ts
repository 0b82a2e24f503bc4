import { type Command, command } from "../frontend/command.ts"

const [change, talk, look] = [() => import("./change.ts"), () => import("./talk.ts"), () => import("./look.ts")]

export const session: Command = command({
  summary: "Start, watch, talk to and stop agents' sessions",
  details: "A session is named by its id, its alias or its agent.",
  subcommands: {
    list: async () => (await look()).list,
    peek: async () => (await look()).peek,
    logs: async () => (await import("./logs.ts")).logs,
    new: async () => (await import("./open.ts")).create,
    attach: async () => (await import("./open.ts")).attach,
    nudge: async () => (await talk()).nudge,
    submit: async () => (await talk()).submit,
    wait: async () => (await import("../wait.ts")).register,
    wake: async () => (await change()).wake,
    resume: async () => (await import("./park.ts")).resume,
    suspend: async () => (await change()).suspend,
    kill: async () => (await change()).kill,
    reset: async () => (await change()).reset,
    close: async () => (await change()).close,
    pin: async () => (await change()).pin,
    unpin: async () => (await change()).unpin,
    rename: async () => (await change()).rename,
    prune: async () => (await change()).prune,
  },
})
