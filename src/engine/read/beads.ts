// Finding beads. These read the store directly, and see what was last committed.
import * as Effect from "effect/Effect"
import { attemptPromise } from "../../base/attempt.ts"
import type { GcError } from "../../base/errors.ts"
import { Key, type Metadata } from "../../base/keys.ts"
import { type Bead, isControl, isOwn } from "../bead.ts"
import { type Edge, EdgeType, isInternal } from "../edge.ts"
import { noSuchRun } from "../flow/runs.ts"
import { noSuchBead } from "../ledger/draft.ts"
import { type BeadScan, Store, type StoreService } from "../store.ts"

export const withStore = <A>(read: (store: StoreService) => Promise<A>): Effect.Effect<A, GcError, Store> =>
  Effect.flatMap(Store, (store) => attemptPromise(() => read(store)))

/** Those of the beads that exist, by id. */
export const findBeads = (ids: ReadonlyArray<string>): Effect.Effect<Map<string, Bead>, GcError, Store> =>
  withStore(async (store) => {
    const wanted = new Set(ids)
    return new Map(
      (await store.beads([...wanted]))
        .filter((bead) => wanted.has(bead.id) && !isOwn(bead))
        .map((bead) => [bead.id, bead]),
    )
  })

/** The beads, in the order asked for. An unknown id is refused. */
export const getBeads = (ids: ReadonlyArray<string>): Effect.Effect<Array<Bead>, GcError, Store> =>
  Effect.flatMap(findBeads(ids), (found) => {
    const unknown = ids.find((id) => !found.has(id))
    return unknown === undefined ? Effect.succeed(ids.map((id) => found.get(id)!)) : Effect.fail(noSuchBead(unknown))
  })

/** Every bead of a run, oldest first. */
export const beadsOfRun = (id: string): Effect.Effect<Array<Bead>, GcError, Store> =>
  withStore(async (store) => {
    const beads = await store.beadsOfRuns([id])
    if (beads.length === 0) throw noSuchRun(id)
    return beads.sort((a, b) => a.serial - b.serial)
  })

/** The edges from, or to, these beads, as users see them: a control shows as blocked by what it owns. */
export const edgesOf = (end: "from" | "to", ids: ReadonlyArray<string>): Effect.Effect<Array<Edge>, GcError, Store> =>
  withStore(async (store) => {
    const [direct, opposite] = await Promise.all([
      store.edges(end, ids),
      store.edges(end === "from" ? "to" : "from", ids),
    ])
    const owned = opposite
      .filter(({ type }) => type === EdgeType.memberOf)
      .map(({ from, to }) => ({ from: to, to: from, type: EdgeType.blocks }))
    const all = [...direct.filter((edge) => !isInternal(edge)), ...owned]
    return [...new Map(all.map((edge) => [JSON.stringify([edge.from, edge.to, edge.type]), edge])).values()]
  })

export interface BeadQuery extends Omit<BeadScan, "metadataHints" | "labelHints" | "holder"> {
  /** All must be equal. */
  readonly metadata?: Metadata | undefined
  /** All must be present. */
  readonly labels?: ReadonlyArray<string> | undefined
  /** Any other condition. */
  readonly where?: ((bead: Bead) => boolean) | undefined
}

/** Without `phases` this looks at closed beads too, and so costs more as history grows. */
export const listBeads = ({
  metadata = {},
  labels = [],
  where,
  ...query
}: BeadQuery): Effect.Effect<Array<Bead>, GcError, Store> =>
  withStore(async (store) => {
    const entries = Object.entries(metadata)
    const route = metadata[Key.routedTo]
    const scan: BeadScan = {
      ...query,
      runId: query.runId ?? metadata[Key.rootBeadId],
      routes: query.routes ?? (route === undefined ? undefined : [route]),
      metadataHints: entries
        .filter(([, value]) => value !== "")
        .map(([key, value]) => `${JSON.stringify(key)}:${JSON.stringify(value)}`),
      labelHints: labels.map((label) => JSON.stringify(label)),
    }
    const matches = (bead: Bead): boolean =>
      entries.every(([key, value]) => (bead.metadata[key] ?? "") === value) &&
      labels.every((label) => bead.labels.includes(label)) &&
      (where?.(bead) ?? true)
    // Conditions that the store cannot check may thin a page out, so ask for more until it is full.
    for (let limit = query.limit; ; limit *= 8) {
      const scanned = await store.scan({ ...scan, limit })
      const beads = scanned.filter(matches)
      if (limit === undefined || scanned.length < limit || beads.length >= query.limit!)
        return beads.slice(0, query.limit)
    }
  })

/** Beads that can be worked on now. With `controls`, also the checks that are due and that no worker has taken. */
export const readyBeads = (
  query: Omit<BeadQuery, "phases"> & { readonly controls?: boolean; readonly ephemeral?: boolean },
): Effect.Effect<Array<Bead>, GcError, Store> =>
  Effect.suspend(() => {
    const now = Date.now()
    const where = (bead: Bead): boolean =>
      (bead.deferUntil ?? 0) <= now &&
      (bead.task === null || isControl(bead)) &&
      (query.ephemeral === true || !bead.details.ephemeral) &&
      (query.where?.(bead) ?? true)
    return listBeads({ ...query, phases: query.controls ? ["ready", "queued"] : ["ready"], where })
  })
