// Finding beads. These read the store directly, and see what was last committed.
import * as Effect from "effect/Effect"
import { attemptPromise } from "../../base/attempt.ts"
import type { GcError } from "../../base/errors.ts"
import { Key, type Metadata } from "../../base/keys.ts"
import { type Bead, isClosed, isControl, isOwn } from "../bead.ts"
import { type Edge, EdgeType, isBlocking, isInternal } from "../edge.ts"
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
  /** One that must ask the store, for a page at a time. */
  readonly narrow?: ((store: StoreService, beads: Array<Bead>) => Promise<Array<Bead>>) | undefined
}

/** Without `phases` this looks at closed beads too, and so costs more as history grows. */
export const listBeads = ({
  metadata = {},
  labels = [],
  where,
  narrow,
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
      const beads = narrow ? await narrow(store, scanned.filter(matches)) : scanned.filter(matches)
      if (limit === undefined || scanned.length < limit || beads.length >= query.limit!)
        return beads.slice(0, query.limit)
    }
  })

/** As in Beads, what blocks a plain bead holds back all below it. */
const withFreeParents = async (store: StoreService, beads: Array<Bead>): Promise<Array<Bead>> => {
  const isPlain = ({ runId }: Bead): boolean => runId === null
  const children = new Map<string, Array<string>>()
  const held = new Set<string>()
  for (let level = beads.filter(isPlain); level.length > 0;) {
    const edges = await store.edges(
      "from",
      level.map(({ id }) => id),
    )
    const unread: Array<string> = []
    for (const { from, to } of edges.filter(({ type }) => type === EdgeType.parentChild)) {
      if (!children.has(to)) children.set(to, (unread.push(to), []))
      children.get(to)!.push(from)
    }
    level =
      unread.length === 0 ? [] : (await store.beads(unread)).filter((parent) => isPlain(parent) && !isClosed(parent))
    for (const parent of level) if (parent.blockers > 0 && !(await waitsOnlyBelow(store, parent))) held.add(parent.id)
  }
  for (const id of held) for (const child of children.get(id) ?? []) held.add(child)
  return beads.filter(({ id }) => !held.has(id))
}

/** A parent that waits only for its own children must not hold them back. */
const waitsOnlyBelow = async (store: StoreService, { id }: Bead): Promise<boolean> => {
  const needs = (await store.edges("from", [id])).filter(isBlocking).map(({ to }) => to)
  const own = new Set(
    (await store.edges("to", [id])).flatMap(({ from, type }) => (type === EdgeType.parentChild ? from : [])),
  )
  const outside = new Set(needs.filter((need) => !own.has(need)))
  return (await store.beads([...outside])).every((need) => !outside.has(need.id) || isClosed(need))
}

/** Beads that can be worked on now. With `controls`, also the checks that are due and that no worker has taken. */
export const readyBeads = (
  query: Omit<BeadQuery, "phases"> & {
    readonly controls?: boolean
    readonly ephemeral?: boolean
    /** Hears of the time of each that is left out only because it is deferred. */
    readonly deferred?: (until: number) => void
  },
): Effect.Effect<Array<Bead>, GcError, Store> =>
  Effect.suspend(() => {
    const now = Date.now()
    const where = (bead: Bead): boolean =>
      (bead.task === null || isControl(bead)) &&
      (query.ephemeral === true || !bead.details.ephemeral) &&
      (query.where?.(bead) ?? true) &&
      ((bead.deferUntil ?? 0) <= now || (query.deferred?.(bead.deferUntil!), false))
    return listBeads({
      ...query,
      phases: query.controls ? ["ready", "queued"] : ["ready"],
      where,
      narrow: withFreeParents,
    })
  })
