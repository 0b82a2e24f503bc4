import { type Command, command } from "./frontend/command.ts"
import * as flag from "./frontend/flag.ts"
import { print, printResult } from "./output.ts"

/** The version, the commit and its date, which the build fills in. */
declare const BUILD: string

/** What tells this gc from another. */
export const build = (): string => BUILD.replace(/ (\S+) .*/, " ($1)")

export const version: Command = command({
  summary: "Print the version",
  examples: ["gc version --long"],
  flags: { long: flag.boolean("-l, --long", "Add the commit and its date"), json: flag.json },
  run: ({ long, json }) => {
    const [release = "", commit, date] = BUILD.split(" ")
    if (json) return printResult({ version: release, commit, date, long, implementation: "gascity-ts" })
    return print(long ? `${release} (gascity-ts, commit ${commit}, ${date})` : release)
  },
})
