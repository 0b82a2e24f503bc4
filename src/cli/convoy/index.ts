import { type Command, command } from "../frontend/command.ts"

export const convoy: Command = command({
  summary: "Group beads, and take workflows off them",
  subcommands: {
    create: async () => (await import("./create.ts")).create,
    list: async () => (await import("./read.ts")).list,
    status: async () => (await import("./read.ts")).status,
    stranded: async () => (await import("./read.ts")).stranded,
    add: async () => (await import("./change.ts")).add,
    target: async () => (await import("./change.ts")).target,
    close: async () => (await import("./change.ts")).close,
    land: async () => (await import("./change.ts")).land,
    check: async () => (await import("./change.ts")).check,
    control: async () => (await import("./control.ts")).control,
    delete: async () => (await import("./retire.ts")).remove,
    "delete-source": async () => (await import("./retire.ts")).deleteSource,
    "reopen-source": async () => (await import("./retire.ts")).reopenSource,
  },
})
