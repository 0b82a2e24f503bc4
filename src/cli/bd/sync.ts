// Scripts call these to exchange beads with a Dolt remote. Here a change is shared as soon as it commits.
import { type Command, command, type Flags } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { confirm } from "./confirm.ts"

const MESSAGE = "Nothing to do: every change is already in the city's store, and there is no Dolt remote."

const needless = (name: string, flags: Flags): Command =>
  command({
    summary: "Succeed, as there is nothing to exchange with a remote",
    examples: [`gc bd ${name}`],
    flags: { ...flags, json: flag.json },
    run: ({ json }) => confirm(json, { status: "nothing_to_do", message: MESSAGE }, MESSAGE),
  })

const remote = flag.text("--remote NAME", "Has no effect")
const message = flag.text("-m, --message TEXT", "Has no effect")

export const sync: Command = needless("sync", { status: flag.boolean("--status", "Has no effect"), message })

export const dolt: Command = command({
  summary: "Accept the Dolt commands that scripts call routinely",
  subcommands: {
    push: async () => needless("dolt push", { remote, force: flag.boolean("--force", "Has no effect") }),
    pull: async () => needless("dolt pull", { remote }),
    commit: async () => needless("dolt commit", { message }),
  },
})
