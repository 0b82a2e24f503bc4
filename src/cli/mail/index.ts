import { type Command, command } from "../frontend/command.ts"

export const mail: Command = command({
  summary: "Send and read mail between agents and people",
  details: "An address is human, an agent or a named session. Yours is $GC_ALIAS or $GC_AGENT, or else human.",
  subcommands: {
    send: async () => (await import("./send.ts")).send,
    reply: async () => (await import("./send.ts")).reply,
    inbox: async () => (await import("./read.ts")).inbox,
    read: async () => (await import("./read.ts")).read,
    peek: async () => (await import("./read.ts")).peek,
    thread: async () => (await import("./read.ts")).thread,
    count: async () => (await import("./read.ts")).count,
    check: async () => (await import("./check.ts")).check,
    "mark-read": async () => (await import("./change.ts")).markRead,
    "mark-unread": async () => (await import("./change.ts")).markUnread,
    archive: async () => (await import("./change.ts")).archive,
    delete: async () => (await import("./change.ts")).remove,
  },
})
