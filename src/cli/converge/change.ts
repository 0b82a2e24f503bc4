import * as Effect from "effect/Effect"
import { Refusal } from "../../base/errors.ts"
import { callerOf } from "../../city/caller.ts"
import { createLoop, retryLoop } from "../../city/converge/create.ts"
import { steerLoop, type Word } from "../../city/converge/steer.ts"
import * as argument from "../frontend/argument.ts"
import { type Action, type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { cityWorkspace, creating, updating } from "../layers.ts"
import { print, printError, printResult } from "../output.ts"

const args = { id: argument.required("loop") }

export const create: Command = command({
  summary: "Start a loop",
  examples: [
    "gc converge create --formula draft --target writer",
    "gc converge create --formula fix --target shop/claude --gate condition --gate-condition scripts/green.sh",
  ],
  flags: {
    formula: flag.text("--formula NAME", "What each iteration does"),
    target: flag.text("--target AGENT", "Who does it"),
    title: flag.text("--title TEXT", "The loop's title"),
    vars: flag.pairs("--var KEY=VALUE", "Set a variable of the formula"),
    maxIterations: flag.count("--max-iterations N", "The most iterations (default: 5)"),
    mode: flag.choice("--gate MODE", "Who judges an iteration (default: manual)", ["manual", "condition", "hybrid"]),
    gate: flag.text("--gate-condition SCRIPT", "It approves by exiting with 0"),
    timeoutMs: flag.duration("--gate-timeout DURATION", "How long a script may take (default: 5m)"),
    onTimeout: flag.choice("--gate-timeout-action ACTION", "What follows if it takes longer (default: iterate)", [
      "iterate",
      "retry",
      "manual",
      "terminate",
    ]),
    waits: flag.choice("--trigger KIND", "Hold each iteration until --trigger-condition passes", ["event"]),
    trigger: flag.text("--trigger-condition SCRIPT", "It lets an iteration begin by exiting with 0"),
    evaluatePrompt: flag.text("--evaluate-prompt FILE", "Ask the agent this, or what this file holds, after its work"),
    json: flag.json,
  },
  run: ({
    formula,
    target,
    waits,
    json,
    maxIterations = 5,
    mode = "manual",
    timeoutMs = 300_000,
    onTimeout = "iterate",
    ...rest
  }) =>
    Effect.gen(function* () {
      if (!formula || !target) return yield* new Refusal("invalid_argument", "give both --formula and --target.")
      if (Boolean(waits) !== Boolean(rest.trigger))
        return yield* new Refusal("invalid_argument", "--trigger event and --trigger-condition go together.")
      const workspace = yield* cityWorkspace
      const scripts = { gate: rest.gate || undefined, trigger: rest.trigger || undefined }
      const request = { ...rest, ...scripts, formula, target, maxIterations, mode, timeoutMs, onTimeout }
      const { id, warnings } = yield* creating(workspace, createLoop(workspace.place, request))
      if (json) return yield* printResult({ bead_id: id, warnings })
      yield* Effect.forEach(warnings, printError)
      return yield* print(id)
    }),
})

const steer = (word: Word, id: string, json: boolean, said: string, feedback?: string): Action =>
  Effect.flatMap(cityWorkspace, (workspace) =>
    Effect.zipRight(
      updating(workspace, steerLoop(id, word, callerOf(process.env).session, feedback)),
      json ? printResult({ bead_id: id, action: word }) : print(`${id} ${said}.`),
    ),
  )

export const approve: Command = command({
  summary: "End a loop that is waiting for a person, as approved",
  examples: ["gc converge approve mc-4k2xa"],
  args,
  flags: { json: flag.json },
  run: ({ id, json }) => steer("approve", id, json, "is approved"),
})

export const iterate: Command = command({
  summary: "Give a loop that is waiting for a person another iteration",
  examples: ['gc converge iterate mc-4k2xa --feedback "Shorter, please"'],
  args,
  flags: { feedback: flag.text("--feedback TEXT", "What the next iteration should do better"), json: flag.json },
  run: ({ id, feedback, json }) => steer("iterate", id, json, "goes round again", feedback),
})

export const stop: Command = command({
  summary: "End a loop, and cancel its work",
  examples: ["gc converge stop mc-4k2xa"],
  args,
  flags: { json: flag.json },
  run: ({ id, json }) => steer("stop", id, json, "is stopped"),
})

export const retry: Command = command({
  summary: "Start a new loop like one that ended without approval",
  examples: ["gc converge retry mc-4k2xa --max-iterations 10"],
  args,
  flags: { most: flag.count("--max-iterations N", "The most iterations (default: as before)"), json: flag.json },
  run: ({ id, most, json }) =>
    Effect.gen(function* () {
      const workspace = yield* cityWorkspace
      const made = yield* updating(workspace, retryLoop(workspace.place, id, most))
      yield* json ? printResult({ source_bead_id: id, new_bead_id: made.id }) : print(made.id)
    }),
})
