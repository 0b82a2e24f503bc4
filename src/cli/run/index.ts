import { type Command, command } from "../frontend/command.ts"

export const run: Command = command({
  summary: "Follow and steer runs",
  subcommands: { list: async () => (await import("./list.ts")).list },
})
