import * as Effect from "effect/Effect"
import { beadsJson } from "../../city/beads/json.ts"
import * as write from "../../city/beads/write.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { caller, currentWorkspace, updating } from "../layers.ts"
import { confirm } from "./confirm.ts"
import { headline } from "./render.ts"

export const close: Command = command({
  summary: "Close beads",
  details: "To fail a step, first set gc.outcome=fail on it with gc bd update.",
  examples: ['gc bd close mc-4k2xa --reason "Fixed in 3f2a9c1"'],
  args: { ids: argument.oneOrMore("id") },
  flags: {
    reason: flag.text("-r, -m, --reason, --message, --comment, --resolution TEXT", "Why"),
    force: flag.boolean("-f, --force", "Close a bead that is blocked or another's; cancel a workflow"),
    json: flag.json,
  },
  run: ({ ids, json, ...options }) =>
    Effect.gen(function* () {
      const beads = yield* updating(
        yield* currentWorkspace,
        Effect.flatMap(write.close(caller, ids, options), beadsJson),
      )
      const lines = beads.map((bead) =>
        bead.status === "closed"
          ? `✓ Closed ${headline(bead)}`
          : `◐ Canceled ${headline(bead)}; it closes after its teardown`,
      )
      yield* confirm(json, beads, lines)
    }),
})
