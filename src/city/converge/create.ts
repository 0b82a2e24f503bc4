// Starting a convergence loop.
import { existsSync } from "node:fs"
import { resolve } from "node:path"
import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { readText } from "../../base/document.ts"
import { formatDuration, parseDuration } from "../../base/duration.ts"
import { type GcError, Refusal } from "../../base/errors.ts"
import { ConvergenceKey as Is } from "../../base/keys.ts"
import { idSource } from "../../engine/beads/create.ts"
import { commit, type Ledger } from "../../engine/ledger.ts"
import type { Store } from "../../engine/store.ts"
import { locateScript } from "../../engine/worker/script.ts"
import type { Convergence, Vars } from "../../formula/plan.ts"
import { findAgent, readRoster, rigOf } from "../config/agents.ts"
import type { Place } from "../config/city.ts"
import { launch, prepare } from "../formulas/launch.ts"
import { prefixOf } from "../workspace.ts"
import { DEFAULT_EVALUATION, looped, type LoopSettings } from "./plan.ts"
import { LABEL, readLoop } from "./read.ts"

export interface NewLoop {
  readonly formula: string
  readonly target: string
  readonly title: string | undefined
  readonly vars: Vars
  readonly maxIterations: number
  readonly mode: "manual" | "condition" | "hybrid"
  readonly gate: string | undefined
  readonly timeoutMs: number
  readonly onTimeout: Convergence["onTimeout"]
  readonly trigger: string | undefined
  /** A file in the city, or the text itself. */
  readonly evaluatePrompt: string | undefined
  readonly retryOf?: string
}

export interface Created {
  readonly id: string
  readonly target: string
  readonly warnings: ReadonlyArray<string>
}

const MOST_ITERATIONS = 1000
const VAR = "var."

const invalid = (message: string): Refusal => new Refusal("invalid_argument", message)

const evaluationOf = (cityPath: string, { evaluatePrompt: given, mode }: NewLoop): string | undefined => {
  if (!given) return mode === "hybrid" ? DEFAULT_EVALUATION : undefined
  // One word is a file's name, so that a slip in it is not sent as the prompt.
  return existsSync(resolve(cityPath, given)) || !/\s/.test(given) ? readText(resolve(cityPath, given)) : given
}

const settingsOf = (cityPath: string, request: NewLoop): LoopSettings => {
  const { maxIterations, mode, gate, timeoutMs } = request
  if (maxIterations < 1 || maxIterations > MOST_ITERATIONS)
    throw invalid(`--max-iterations must be from 1 to ${MOST_ITERATIONS}.`)
  if (timeoutMs <= 0) throw invalid("--gate-timeout must be above zero.")
  if (mode === "condition" && !gate) throw invalid("--gate condition needs --gate-condition.")
  if (mode === "manual" && gate) throw invalid("--gate-condition needs --gate condition or --gate hybrid.")
  return { ...request, hybrid: mode === "hybrid", evaluation: evaluationOf(cityPath, request) }
}

export const createLoop = (here: Place, request: NewLoop): Effect.Effect<Created, GcError, Ledger> =>
  Effect.gen(function* () {
    const { city } = here
    const { formula, vars, gate, trigger } = request
    const { agent, place, prepared, settings } = yield* attempt(() => {
      const roster = readRoster(city)
      const found = findAgent(roster, request.target, here.rig?.name)
      const home = { city, rig: rigOf(city, found) ?? here.rig }
      const read = prepare(home, city.path, { formula, vars, agent: found, roster })
      for (const script of [gate, trigger]) {
        const located = script === undefined ? {} : locateScript(read.settings.place, undefined, script)
        if ("problem" in located) throw invalid(String(located.problem))
      }
      return { agent: found, place: home, prepared: read, settings: settingsOf(city.path, request) }
    })
    const title = request.title || `Convergence: ${prepared.bundle.name}`
    const given = {
      [Is.formula]: formula,
      [Is.target]: agent.address,
      [Is.rig]: place.rig?.name,
      [Is.gateMode]: request.mode,
      [Is.gateCondition]: gate,
      [Is.gateTimeout]: formatDuration(request.timeoutMs),
      [Is.gateTimeoutAction]: request.onTimeout,
      [Is.trigger]: trigger && "event",
      [Is.triggerCondition]: trigger,
      [Is.evaluatePrompt]: request.evaluatePrompt,
      [Is.retrySource]: request.retryOf,
      ...Object.fromEntries(Object.entries(vars).map(([name, value]) => [VAR + name, value])),
    }
    const metadata = Object.fromEntries(
      Object.entries(given).filter((entry): entry is [string, string] => entry[1] !== undefined),
    )
    const loop = {
      ...prepared,
      compile: (injected: Vars) => looped(prepared.compile(injected), settings, title, LABEL),
    }
    const ids = idSource(prefixOf(place))
    const { id } = yield* commit((draft) => launch(draft, ids(draft), loop, { metadata }))
    return { id, target: agent.address, warnings: [...prepared.warnings] }
  })

/** Starts a new loop like one that has ended without approval, from the formula as it is now. */
export const retryLoop = (
  { city }: Place,
  id: string,
  maxIterations: number | undefined,
): Effect.Effect<Created, GcError, Ledger | Store> =>
  Effect.gen(function* () {
    const { root, state, ending, most } = yield* readLoop(id)
    if (state !== "terminated")
      return yield* new Refusal("conflict", `${id} has not ended. To end it: gc converge stop ${id}`)
    if (ending === "approved")
      return yield* new Refusal("conflict", `${id} was approved, so there is nothing to retry.`)
    const { metadata: was } = root
    const vars = Object.entries(was).flatMap(([key, value]) =>
      key.startsWith(VAR) ? [[key.slice(VAR.length), value] as const] : [],
    )
    return yield* createLoop(
      { city, rig: city.rigs.find(({ name }) => name === was[Is.rig]) },
      {
        formula: was[Is.formula]!,
        target: was[Is.target]!,
        title: root.title,
        vars: Object.fromEntries(vars),
        maxIterations: maxIterations ?? most,
        mode: was[Is.gateMode] as NewLoop["mode"],
        gate: was[Is.gateCondition],
        timeoutMs: parseDuration(was[Is.gateTimeout] ?? "") ?? 0,
        onTimeout: was[Is.gateTimeoutAction] as NewLoop["onTimeout"],
        trigger: was[Is.triggerCondition],
        evaluatePrompt: was[Is.evaluatePrompt],
        retryOf: id,
      },
    )
  })
