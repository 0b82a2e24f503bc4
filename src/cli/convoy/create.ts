import * as Effect from "effect/Effect"
import { MERGE_STRATEGIES, gather } from "../../city/beads/write.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { creating, currentWorkspace } from "../layers.ts"
import { oneLine, print, printResult } from "../output.ts"

export const create: Command = command({
  summary: "Create a convoy that tracks some beads",
  examples: ['gc convoy create "Sprint 42" mc-4k2xa mc-9q1zz'],
  args: { title: argument.required("name"), members: argument.zeroOrMore("id") },
  flags: {
    owner: flag.text("--owner NAME", "Record who manages it"),
    notify: flag.text("--notify NAME", "Record whom to tell when it ends"),
    merge: flag.choice("--merge HOW", "Record how its work is merged", MERGE_STRATEGIES),
    target: flag.text("--target BRANCH", "The branch that its work is for"),
    owned: flag.boolean("--owned", "Label it as closed only by its owner"),
    cityScope: flag.boolean("--city-scope", "Put it in the city, not in its first member's rig"),
    json: flag.json,
  },
  run: ({ json, ...request }) =>
    Effect.gen(function* () {
      const workspace = yield* currentWorkspace
      const { id, title } = yield* creating(workspace, gather(workspace.place, request))
      const members = [...new Set(request.members)]
      yield* json
        ? printResult({ command: "convoy.create", action: "create", convoy_id: id, title, issue_ids: members })
        : print(oneLine(`Created convoy ${id} "${title}" tracking ${members.length} issue(s)`))
    }),
})
