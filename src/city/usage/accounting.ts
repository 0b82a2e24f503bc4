// The part of each of the session loop's passes that is about usage. A city with no transcripts, budget or sink loads none of the rest.
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { type GcError, messageOf } from "../../base/errors.ts"
import { listOwn, readOwn } from "../../engine/own.ts"
import { withStore } from "../../engine/read/beads.ts"
import { NO_TOTALS, TOTALS, type Totals } from "../../engine/usage.ts"
import type { Roster } from "../config/agents.ts"
import { readCensus, type Roll } from "../sessions/read.ts"
import type { Services, Stage } from "../sessions/stage.ts"
import { type Budgets, hasBudgets, readBudgets } from "./budgets.ts"
import type { Gauge } from "./gauge.ts"
import type { Meter } from "./meter.ts"
import { type Sink, sinkOf } from "./sink.ts"

type Needs = Services | Scope.Scope

/** Says a failure once, and calls `again` some time after it. */
export type Persist = (
  what: string,
  job: Effect.Effect<unknown, GcError, Services>,
  again: () => void,
) => Effect.Effect<void, never, Needs>

const [FIRST_RETRY_MS, LONGEST_RETRY_MS] = [1000, 300_000]

const persistence = ({ logger }: Stage): Persist => {
  const failing = new Map<string, { delayMs: number; isWaiting: boolean }>()
  return (what, job, again) =>
    Effect.matchCauseEffect(job, {
      onSuccess: () => Effect.sync(() => void failing.delete(what)),
      onFailure: (cause) => {
        const last = failing.get(what)
        if (!last) logger.warn(`${what} will be tried again: ${messageOf(Cause.squash(cause))}`)
        if (last?.isWaiting) return Effect.void
        const next = { delayMs: last ? Math.min(2 * last.delayMs, LONGEST_RETRY_MS) : FIRST_RETRY_MS, isWaiting: true }
        failing.set(what, next)
        const retry = Effect.sync(() => ((next.isWaiting = false), again()))
        return Effect.asVoid(Effect.forkScoped(Effect.delay(retry, next.delayMs)))
      },
    })
}

/** Gives what takes a roll that has just been read, and gives it back with its holds up to date. */
export const openAccounts = (
  stage: Stage,
): Effect.Effect<(roll: Roll, now: number) => Effect.Effect<Roll, GcError, Needs>, GcError, Needs> =>
  Effect.gen(function* () {
    const persist = persistence(stage)
    const gauges = yield* withStore((store) => listOwn<Gauge>(store, "gc:gauge"))
    const unfinished = gauges.flatMap(({ state }) => (state.host === stage.host ? state.session : []))
    let meter: Meter | undefined
    let terms: { roster: Roster; budgets: Budgets; sink: Sink; start: number; version?: number } | undefined

    const unsent = yield* Effect.makeLatch()
    const send = Effect.gen(function* () {
      const { sink, budgets, start } = terms!
      if (sink.kind !== "exec") return
      const { forward } = yield* Effect.promise(() => import("./forward.ts"))
      yield* forward(stage, sink.program, budgets.prices, start)
    })
    const sending = persist("the usage sink", send, () => unsent.unsafeOpen())
    yield* Effect.forkScoped(Effect.forever(Effect.all([unsent.await, unsent.close, sending])))

    return (roll, now) =>
      Effect.gen(function* () {
        const { roster } = stage.config()
        if (terms?.roster !== roster) {
          const sink = sinkOf(roster.city)
          const start = sink.kind === "exec" ? yield* withStore((store) => store.lastSeq()) : 0
          terms = { roster, budgets: readBudgets(roster), sink, start }
        }
        const [{ budgets, sink }, { holds = [] }] = [terms, roll]
        const isBudgeted = hasBudgets(budgets) || holds.length > 0
        const isWanted = sink.kind !== "discard" || isBudgeted
        const metered = roll.sessions.filter(
          ({ life, transcripts }) => isWanted && transcripts && life?.host === stage.host,
        )
        if (!meter && metered.length + unfinished.length > 0)
          meter = yield* (yield* Effect.promise(() => import("./meter.ts"))).startMeter(stage, unfinished, persist)
        meter?.(metered)
        if (!isBudgeted && sink.kind !== "exec") return roll

        const totals = (yield* withStore((store) => readOwn<Totals>(store, TOTALS)))?.state ?? NO_TOTALS
        const added = totals.version - (terms.version ?? -Infinity)
        if (added > 0) unsent.unsafeOpen()
        const { enforce } = yield* Effect.promise(() => import("./enforce.ts"))
        // Each fact moves one account to the end of the list.
        const suspects = added > 0 && budgets.run ? totals.recent.slice(-added) : []
        const hasChanged = isBudgeted && (yield* enforce(stage, { budgets, totals, suspects }, holds, now))
        terms.version = totals.version
        return hasChanged ? yield* readCensus : roll
      })
  })
