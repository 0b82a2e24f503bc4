import * as Effect from "effect/Effect"
import * as lifecycle from "../../city/beads/lifecycle.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { caller, currentWorkspace, updating } from "../layers.ts"
import { print } from "../output.ts"
import { changed } from "./confirm.ts"
import { reason, time } from "./flags.ts"

const ONE = { id: argument.required("id") }
const SEVERAL = { ids: argument.oneOrMore("id") }

export const reopen: Command = command({
  summary: "Open closed beads again",
  examples: ['gc bd reopen mc-4k2xa --reason "It is back"'],
  args: SEVERAL,
  flags: { why: reason, json: flag.json },
  run: ({ ids, why, json }) => changed(lifecycle.reopen(caller, ids, why), json, "Reopened"),
})

export const defer: Command = command({
  summary: "Put beads off, so that they are not ready",
  examples: ["gc bd defer mc-4k2xa --until +2d"],
  args: SEVERAL,
  flags: { until: time("--until TIME", "When they are ready again (default: at gc bd undefer)"), json: flag.json },
  run: ({ ids, until, json }) => changed(lifecycle.defer(caller, ids, until), json, "Deferred"),
})

export const undefer: Command = command({
  summary: "Bring deferred beads back",
  examples: ["gc bd undefer mc-4k2xa"],
  args: SEVERAL,
  flags: { json: flag.json },
  run: ({ ids, json }) => changed(lifecycle.undefer(caller, ids), json, "Undeferred"),
})

export const promote: Command = command({
  summary: "Keep a wisp as an ordinary bead",
  examples: ['gc bd promote mc-wisp-4k2xa --reason "Found a real bug"'],
  args: ONE,
  flags: { why: reason, json: flag.json },
  run: ({ id, why, json }) => changed(lifecycle.promote(id, why), json, "Promoted"),
})

export const heartbeat: Command = command({
  summary: "Record that work on a bead goes on",
  details: "It fails for a session that the bead has been taken from.",
  examples: ["gc bd heartbeat mc-4k2xa"],
  args: ONE,
  flags: { json: flag.json },
  run: ({ id, json }) => changed(lifecycle.heartbeat(caller, id), json, "Heartbeat for"),
})

export const releaseIfCurrent: Command = command({
  summary: "Give a bead back, if that assignee still has it in progress",
  details: 'Prints "released" or "skipped".',
  examples: ["gc bd release-if-current mc-4k2xa worker-1"],
  args: { ...ONE, assignee: argument.required("assignee") },
  run: ({ id, assignee }) =>
    Effect.gen(function* () {
      const released = yield* updating(yield* currentWorkspace, lifecycle.releaseIfCurrent(id, assignee))
      yield* print(released ? "released" : "skipped")
    }),
})
