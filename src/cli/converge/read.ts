import * as Effect from "effect/Effect"
import { ConvergenceKey as Is } from "../../base/keys.ts"
import { listLoops, type Loop, LOOP_STATES, loopMetadata, readLoop } from "../../city/converge/read.ts"
import { tryScript } from "../../city/converge/steer.ts"
import { cityVariables } from "../../city/environment.ts"
import { asServed } from "../../city/supervisor/environment.ts"
import { belongsTo } from "../../city/workspace.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { cityWorkspace, reading, updating } from "../layers.ts"
import { columns, paintState, print, printJson, printResult } from "../output.ts"

const args = { id: argument.required("loop") }

const entryOf = ({ root, iteration, most, state, ending }: Loop) => ({
  id: root.id,
  state,
  terminal_reason: ending,
  iteration: `${iteration.step.round}/${most}`,
  gate: root.metadata[Is.gateMode] ?? "",
  formula: root.metadata[Is.formula] ?? "",
  target: root.metadata[Is.target] ?? "",
  title: root.title,
  rig: root.metadata[Is.rig],
})

export const list: Command = command({
  summary: "List the loops of this city or rig that have not ended",
  examples: ["gc converge list --all-rigs --state waiting_manual"],
  flags: {
    all: flag.boolean("--all", "Also those that have ended"),
    everywhere: flag.boolean("--all-rigs", "Those of the city and of every rig"),
    state: flag.choice("--state STATE", "Only those in this state", LOOP_STATES),
    json: flag.json,
  },
  run: ({ all, everywhere, state, json }) =>
    Effect.gen(function* () {
      const workspace = yield* cityWorkspace
      const found = yield* reading(
        workspace,
        listLoops(all || state === "terminated", ({ id }) => everywhere || belongsTo(workspace.place, id)),
      )
      const entries = found.filter((loop) => loop.state === (state ?? loop.state)).map(entryOf)
      // Gas City's contract has no room for a schema version here.
      if (json) return yield* printJson({ ok: true, entries })
      const rows = entries.map((e) => [
        e.id,
        paintState(e.terminal_reason ?? e.state),
        e.iteration,
        e.gate,
        e.formula,
        e.target,
        e.title,
      ])
      return yield* print(
        rows.length > 0
          ? columns([["ID", "STATE", "ITERATION", "GATE", "FORMULA", "TARGET", "TITLE"], ...rows])
          : "No loops.",
      )
    }),
})

export const status: Command = command({
  summary: "Show a loop's settings, and where it has got to",
  examples: ["gc converge status mc-4k2xa"],
  args,
  flags: { json: flag.json },
  run: ({ id, json }) =>
    Effect.gen(function* () {
      const loop = yield* reading(yield* cityWorkspace, readLoop(id))
      const metadata = loopMetadata(loop)
      const rows = Object.entries(metadata).map(([key, value]) => [`  ${key.replace("convergence.", "")}`, value])
      yield* json ? printResult(metadata) : print([...columns([[id, loop.root.title]]), ...columns(rows)])
    }),
})

const OUTCOMES = {
  pass: "pass",
  fail: "fail",
  stop: "fail",
  ask: "timeout",
  unjudged: "error",
  broken: "error",
} as const

export const testing = (which: "gate" | "trigger"): Command =>
  command({
    summary: `Run a loop's ${which} script now, and change nothing`,
    examples: [`gc converge test-${which} mc-4k2xa`],
    args,
    flags: { json: flag.json },
    run: ({ id, json }) =>
      Effect.gen(function* () {
        const workspace = yield* cityWorkspace
        const { mode, script, judgement } = yield* updating(
          workspace,
          tryScript(id, which, cityVariables(workspace.place.city, { env: asServed(process.env) })),
        )
        if (!judgement) {
          const reason = `it has no ${which} script`
          return yield* json ? printResult({ bead_id: id, mode, skipped: true, reason }) : print(`${id}: ${reason}.`)
        }
        const { verdict, exitCode, stdout = "", reason: stderr, timedOut } = judgement
        const outcome = timedOut ? "timeout" : OUTCOMES[verdict]
        if (json)
          return yield* printResult({
            bead_id: id,
            mode,
            condition: script,
            outcome,
            exit_code: exitCode,
            stdout,
            stderr,
          })
        return yield* print(
          [
            `${script}: ${outcome}${exitCode ? `, with exit code ${exitCode}` : ""}`,
            stdout.trimEnd(),
            stderr.trimEnd(),
          ].filter(Boolean),
        )
      }),
  })
