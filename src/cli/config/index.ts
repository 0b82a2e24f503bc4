import { type Command, command } from "../frontend/command.ts"

export const config: Command = command({
  summary: "Show and check the city's config, as its files and packs add up",
  subcommands: {
    show: async () => (await import("./show.ts")).show,
    explain: async () => (await import("./explain.ts")).explain,
  },
})
