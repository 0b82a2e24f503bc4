// How a rig's work stands as a whole.
import * as Effect from "effect/Effect"
import type { GcError } from "../../base/errors.ts"
import { isClosed, type Status } from "../../engine/bead.ts"
import { isBlocking } from "../../engine/edge.ts"
import { findBeads, withStore } from "../../engine/read/beads.ts"
import type { Store, Tally } from "../../engine/store.ts"
import type { Place } from "../config/city.ts"
import { type BeadJson, edgesByBead, fullJson } from "./json.ts"
import { scopeOf, searchBeads } from "./search.ts"

export type Summary = Readonly<
  Record<`${"total" | "open" | "in_progress" | "blocked" | "deferred" | "pinned" | "closed" | "ready"}_issues`, number>
>

export const summarise = (place: Place | undefined): Effect.Effect<Summary, GcError, Store> =>
  withStore(async (store) => {
    const tallies = await store.tally({ prefixes: scopeOf(place).prefixes }, Date.now())
    const count = (counts: (tally: Tally) => boolean): number =>
      tallies.filter(counts).reduce((sum, tally) => sum + tally.count, 0)
    const withStatus = (wanted: Status): number => count(({ status }) => status === wanted)
    return {
      total_issues: count(() => true),
      open_issues: withStatus("open"),
      in_progress_issues: withStatus("in_progress"),
      blocked_issues: count(({ status, blocked }) => status === "blocked" || (blocked && status !== "closed")),
      deferred_issues: withStatus("deferred"),
      pinned_issues: withStatus("pinned"),
      closed_issues: withStatus("closed"),
      ready_issues: count(({ ready }) => ready),
    }
  })

export interface BlockedJson extends BeadJson {
  readonly blocked_by: ReadonlyArray<string>
  readonly blocked_by_count: number
}

export const blockedBeads = (
  place: Place | undefined,
  parent: string | undefined,
): Effect.Effect<Array<BlockedJson>, GcError, Store> =>
  Effect.gen(function* () {
    const beads = yield* searchBeads({ among: "live", blocked: true, parent, limit: 0, ...scopeOf(place) })
    const needs = yield* edgesByBead("from", beads)
    const others = yield* findBeads([...needs.values()].flat().map(({ to }) => to))
    return beads.map((bead) => {
      const edges = needs.get(bead.id)!
      const blockers = edges.filter(isBlocking).flatMap(({ to }) => others.get(to) ?? [])
      const open = [...new Set(blockers.filter((other) => !isClosed(other)).map(({ id }) => id))]
      return { ...fullJson(bead, edges), blocked_by: open, blocked_by_count: open.length }
    })
  })
