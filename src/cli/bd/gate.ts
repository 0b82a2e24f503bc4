import * as Effect from "effect/Effect"
import { Key } from "../../base/keys.ts"
import { checkGates, listGates, resolveGate } from "../../city/beads/gates.ts"
import { beadsJson } from "../../city/beads/json.ts"
import { callerOf } from "../../city/caller.ts"
import { type Bead, isClosed } from "../../engine/bead.ts"
import { hasFailed } from "../../engine/flow/close.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { currentWorkspace, reading, updating } from "../layers.ts"
import { columns, print, printError, printJson } from "../output.ts"
import { confirm } from "./confirm.ts"
import { limit } from "./flags.ts"
import { headline } from "./render.ts"

const DEFAULT_LIMIT = 50
const type = flag.text("-t, --type TYPE", "Only gates of this type, such as timer, signal or human")

const stateOf = (bead: Bead): string => {
  if (isClosed(bead)) return "closed"
  if (bead.stage !== "started") return "not reached yet"
  return bead.alarm === null ? "waiting" : `waiting until ${new Date(bead.alarm).toISOString()}`
}

const list = command({
  summary: "List open gates",
  examples: ["gc bd gate list --type human"],
  flags: { type, all: flag.boolean("-a, --all", "Include closed gates"), limit: limit(DEFAULT_LIMIT), json: flag.json },
  run: ({ json, ...query }) =>
    Effect.gen(function* () {
      const workspace = yield* currentWorkspace
      const found = listGates(workspace.place, { ...query, limit: query.limit ?? DEFAULT_LIMIT })
      if (json) return yield* printJson(yield* reading(workspace, Effect.flatMap(found, beadsJson)))
      const gates = yield* reading(workspace, found)
      const rows = gates.map((bead) => [bead.id, bead.title, bead.metadata[Key.stepRef] ?? "", stateOf(bead)])
      return yield* print(gates.length === 0 ? "No open gates." : columns(rows))
    }),
})

const resolve = command({
  summary: "Open a gate, so that its step goes ahead",
  examples: ['gc bd gate resolve mc-4k2xa.3 --reason "Looks good"'],
  args: { id: argument.required("id") },
  flags: { reason: flag.text("-r, --reason TEXT", "Why"), json: flag.json },
  run: ({ id, reason, json }) =>
    Effect.gen(function* () {
      const resolved = Effect.flatMap(resolveGate(id, reason, callerOf(process.env).session), (bead) =>
        beadsJson([bead]),
      )
      const beads = yield* updating(yield* currentWorkspace, resolved)
      yield* confirm(json, beads, `✓ Resolved ${headline(beads[0]!)}`)
    }),
})

const check = command({
  summary: "End the gates whose time has come",
  details: "A running worker does this by itself, on time.",
  examples: ["gc bd gate check --type timer"],
  flags: {
    type,
    escalate: flag.boolean("-e, --escalate", "Also report on standard error each gate that failed by timing out"),
    json: flag.json,
  },
  run: ({ json, escalate, ...query }) =>
    Effect.gen(function* () {
      const workspace = yield* currentWorkspace
      const { checked, ended } = yield* updating(workspace, checkGates(workspace.place, query.type))
      const [failed, resolved] = [ended.filter(hasFailed), ended.filter((bead) => !hasFailed(bead))]
      if (escalate)
        for (const bead of failed) yield* printError(`${headline(bead)}: ${bead.metadata[Key.failureReason]}`)
      if (json) return yield* printJson({ checked, resolved: resolved.length, escalated: failed.length })
      return yield* print([
        ...resolved.map((bead) => `✓ Resolved ${headline(bead)}`),
        ...failed.map((bead) => `✗ Timed out ${headline(bead)}`),
        `Checked ${checked} gate(s): ${resolved.length} resolved, ${failed.length} timed out.`,
      ])
    }),
})

export const gate: Command = command({
  summary: "List, open and check gates",
  subcommands: {
    list: async () => list,
    resolve: async () => resolve,
    close: async () => resolve,
    check: async () => check,
  },
})
