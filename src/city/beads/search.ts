// The filters of `bd list`, `bd ready` and `gc ready`, as queries on the store.
import * as Effect from "effect/Effect"
import type { GcError } from "../../base/errors.ts"
import type { Bead, Phase, Status } from "../../engine/bead.ts"
import { EdgeType } from "../../engine/edge.ts"
import { type BeadQuery, edgesOf, getBeads, listBeads, readyBeads } from "../../engine/read/beads.ts"
import type { Prefixes, Store } from "../../engine/store.ts"
import type { Place } from "../config/city.ts"
import { belongsTo } from "../workspace.ts"

export interface Search {
  /** `ready` is what can be worked on now, `live` all that is not closed. */
  readonly among: "ready" | "live" | "all" | ReadonlyArray<Status>
  /** Empty for unassigned beads. */
  readonly assignee?: string | undefined
  readonly types?: ReadonlyArray<string> | undefined
  readonly excludeTypes?: ReadonlyArray<string> | undefined
  readonly labels?: ReadonlyArray<string> | undefined
  readonly excludeLabels?: ReadonlyArray<string> | undefined
  /** `key=value`, or `key` for any value. */
  readonly metadata?: ReadonlyArray<string> | undefined
  readonly ids?: ReadonlyArray<string> | undefined
  readonly parent?: string | undefined
  readonly titleContains?: string | undefined
  readonly descriptionContains?: string | undefined
  /** In its id or its title. */
  readonly mentions?: string | undefined
  readonly anyLabels?: ReadonlyArray<string> | undefined
  readonly priority?: number | undefined
  /** Only beads that wait for an open one. */
  readonly blocked?: boolean | undefined
  readonly createdBefore?: number | undefined
  readonly closedBefore?: number | undefined
  readonly updatedBefore?: number | undefined
  readonly updatedAfter?: number | undefined
  readonly createdAfter?: number | undefined
  readonly closedAfter?: number | undefined
  readonly includeEphemeral?: boolean | undefined
  readonly includeGates?: boolean | undefined
  readonly includeInfrastructure?: boolean | undefined
  /** Which rigs' beads count. */
  readonly within: (id: string) => boolean
  /** The same, where the store can be told. */
  readonly prefixes?: Prefixes | undefined
  readonly order?: BeadQuery["order"] | undefined
  /** Zero for no limit. */
  readonly limit: number
}

/** All that is not closed, in a form that the store's index can answer. */
export const LIVE: ReadonlyArray<Phase> = ["ready", "queued", "claimed", "parked", "idle"]
export const INFRASTRUCTURE: ReadonlyArray<string> = ["agent", "message", "rig", "role", "session"]

/** The beads of a rig or, outside any rig, the city's own. */
export const scopeOf = (place: Place | undefined): Pick<Search, "within" | "prefixes"> => {
  const within = (id: string): boolean => belongsTo(place, id)
  if (place === undefined || place.city.rigs.length === 0) return { within }
  const starts = [place.city, ...place.city.rigs].map(({ prefix }) => `${prefix}-`).sort((a, b) => b.length - a.length)
  return { within, prefixes: [...starts, ""].map((start) => [start, within(start)]) }
}

const has = (text: string, part: string | undefined): boolean =>
  part === undefined || text.toLowerCase().includes(part.toLowerCase())

const conditionsOf = (search: Search): ReadonlyArray<(bead: Bead) => boolean> => {
  const { types = [], excludeTypes = [], excludeLabels = [], ids = [], anyLabels = [], mentions } = search
  const { createdBefore = Infinity, updatedBefore = Infinity, closedBefore, priority } = search
  const keys = (search.metadata ?? []).filter((field) => !field.includes("="))
  // Asking for a type or an id is asking to see it.
  const isSpecific = types.length > 0 || ids.length > 0
  const hidden = [...(search.includeGates ? [] : ["gate"]), ...(search.includeInfrastructure ? [] : INFRASTRUCTURE)]
  return [
    (bead) => (ids.length > 0 ? ids.includes(bead.id) : search.parent !== undefined || search.within(bead.id)),
    (bead) => isSpecific || (!hidden.includes(bead.type) && (search.includeEphemeral || !bead.details.ephemeral)),
    (bead) => !excludeTypes.includes(bead.type) && !bead.labels.some((label) => excludeLabels.includes(label)),
    (bead) => keys.every((key) => Object.hasOwn(bead.metadata, key) && bead.metadata[key] !== ""),
    (bead) => anyLabels.length === 0 || bead.labels.some((label) => anyLabels.includes(label)),
    (bead) => priority === undefined || bead.priority === priority,
    (bead) => has(bead.title, search.titleContains) && has(bead.description, search.descriptionContains),
    (bead) => has(bead.title, mentions) || has(bead.id, mentions),
    (bead) => bead.createdAt < createdBefore && bead.updatedAt < updatedBefore,
    (bead) => closedBefore === undefined || (bead.closedAt ?? Infinity) < closedBefore,
  ]
}

const childrenOf = (parent: string): Effect.Effect<ReadonlyArray<string>, GcError, Store> =>
  Effect.map(Effect.zipRight(getBeads([parent]), edgesOf("to", [parent])), (edges) =>
    edges.filter(({ type }) => type === EdgeType.parentChild).map(({ from }) => from),
  )

export const searchBeads = (search: Search): Effect.Effect<Array<Bead>, GcError, Store> =>
  Effect.gen(function* () {
    const { among, assignee, types, labels, order = "priority", limit, parent } = search
    const { blocked, createdAfter, closedAfter, updatedAfter } = search
    const children = parent === undefined ? undefined : yield* childrenOf(parent)
    const conditions = conditionsOf(search)
    const pairs = (search.metadata ?? []).filter((field) => field.includes("="))
    const ids = children ?? (search.ids?.length ? search.ids : undefined)
    const query: BeadQuery = {
      ids,
      prefixes: ids ? undefined : search.prefixes,
      // Databases disagree on the case of other letters, so the store is asked only for the longest plain stretch.
      mentions: (search.mentions ?? search.titleContains)
        ?.toLowerCase()
        .match(/[ -~]+/g)
        ?.sort((a, b) => b.length - a.length)[0],
      blocked,
      createdAfter,
      closedAfter,
      updatedAfter,
      assignees: assignee === undefined ? undefined : [assignee],
      types: types?.length ? types : undefined,
      labels,
      metadata: Object.fromEntries(pairs.map((pair) => pair.split(/=(.*)/s, 2))),
      where: (bead) => conditions.every((holds) => holds(bead)),
      order,
      limit: limit || undefined,
    }
    if (among === "ready") return yield* readyBeads({ ...query, controls: true, ephemeral: true })
    const statuses = typeof among === "string" ? undefined : among
    const reachesClosed = among === "all" || statuses?.includes("closed")
    return yield* listBeads({ ...query, statuses, phases: reachesClosed ? undefined : LIVE })
  })
