// Running a formula while someone watches.
import * as Effect from "effect/Effect"
import type { GcError } from "../../base/errors.ts"
import { sha256 } from "../../base/ids.ts"
import { Key } from "../../base/keys.ts"
import { type Bead, isClosed } from "../../engine/bead.ts"
import { Ledger } from "../../engine/ledger.ts"
import { beadsOfRun, listBeads } from "../../engine/read/beads.ts"
import { rootOf } from "../../engine/read/summary.ts"
import type { Store } from "../../engine/store.ts"
import { changes } from "../../engine/watch.ts"
import { type WorkServices, work } from "../../engine/work.ts"
import { LIVE } from "../beads/search.ts"
import type { Place } from "../config/city.ts"
import { cityVariables } from "../environment.ts"
import { iterate } from "../iterate.ts"
import { cook } from "./cook.ts"
import type { Prepared } from "./launch.ts"

export interface Begun {
  readonly id: string
  readonly resumed: boolean
}

/** With `resume`, an unfinished run of the same formulas, variables and directory is taken up in place of a new one. */
export const begin = (
  place: Place | undefined,
  prepared: Prepared,
  { attach, resume }: { readonly attach: string | undefined; readonly resume: boolean },
): Effect.Effect<Begun, GcError, Ledger | Store> =>
  Effect.gen(function* () {
    const { bundle, vars, settings } = prepared
    const sorted = Object.entries(vars).toSorted(([a], [b]) => (a < b ? -1 : 1))
    const invocation = sha256(JSON.stringify([bundle, sorted, settings.place.dir, settings.keepGoing, attach]))
    const metadata = { [Key.invocation]: invocation }
    const where = (bead: Bead): boolean => bead.id === bead.runId && bead.stage !== "canceled"
    const [unfinished] = resume ? yield* listBeads({ phases: LIVE, metadata, where, order: "newest", limit: 1 }) : []
    if (unfinished) return { id: unfinished.id, resumed: true }
    const { beads, reused } = yield* cook(place, prepared, { attach, metadata })
    return { id: beads[0]!.id, resumed: reused }
  })

const SHORTEST_PAUSE_MS = 50
/** Looking costs as much as the run is large, so it gets at most one part in this many of the time. */
const PAUSE_FACTOR = 8

/** Works on a run until it ends, showing `observe` its beads as they change. Gives the beads as they ended. */
export const seeThrough = (
  id: string,
  { concurrency, place }: { readonly concurrency: number | undefined; readonly place: Place | undefined },
  observe: (beads: ReadonlyArray<Bead>) => Effect.Effect<void>,
): Effect.Effect<ReadonlyArray<Bead>, GcError, WorkServices | Store> =>
  Effect.gen(function* () {
    let beads = yield* beadsOfRun(id)
    // No grace: an interrupted step goes back unspent, and runs again when the run is resumed.
    yield* work({ concurrency, graceMs: 0, variables: place && cityVariables(place.city), only: { family: id } })
    const { watch } = yield* Ledger
    const look = Effect.gen(function* () {
      const started = performance.now()
      beads = yield* beadsOfRun(id)
      yield* observe(beads)
      if (isClosed(rootOf(beads))) return false
      yield* Effect.sleep(Math.max(SHORTEST_PAUSE_MS, (performance.now() - started) * PAUSE_FACTOR))
      return true
    })
    yield* iterate(
      (signal) => changes(watch, signal),
      () => look,
    )
    return beads
  }).pipe(Effect.scoped)
