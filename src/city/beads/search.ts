// The filters of `bd list`, `bd ready` and `gc ready`, as queries on the store.
import * as Effect from "effect/Effect"
import type { GcError } from "../../base/errors.ts"
import type { Bead, Phase, Status } from "../../engine/bead.ts"
import { EdgeType } from "../../engine/edge.ts"
import { type BeadQuery, edgesOf, getBeads, listBeads, readyBeads } from "../../engine/read/beads.ts"
import type { Store } from "../../engine/store.ts"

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
  readonly createdAfter?: number | undefined
  readonly closedAfter?: number | undefined
  readonly includeEphemeral?: boolean | undefined
  readonly includeGates?: boolean | undefined
  readonly includeInfrastructure?: boolean | undefined
  /** Which rigs' beads count. */
  readonly within: (id: string) => boolean
  readonly order?: BeadQuery["order"] | undefined
  /** Zero for no limit. */
  readonly limit: number
}

/** All that is not closed, in a form that the store's index can answer. */
export const LIVE: ReadonlyArray<Phase> = ["ready", "queued", "claimed", "parked", "idle"]
const INFRASTRUCTURE = ["agent", "message", "rig", "role", "session"]

const conditionsOf = (search: Search): ReadonlyArray<(bead: Bead) => boolean> => {
  const { types = [], excludeTypes = [], excludeLabels = [], ids = [], createdAfter, closedAfter } = search
  const keys = (search.metadata ?? []).filter((field) => !field.includes("="))
  const title = search.titleContains?.toLowerCase()
  // Asking for a type or an id is asking to see it.
  const isSpecific = types.length > 0 || ids.length > 0
  const hidden = [...(search.includeGates ? [] : ["gate"]), ...(search.includeInfrastructure ? [] : INFRASTRUCTURE)]
  return [
    (bead) => (ids.length > 0 ? ids.includes(bead.id) : search.within(bead.id)),
    (bead) => isSpecific || (!hidden.includes(bead.type) && (search.includeEphemeral || !bead.details.ephemeral)),
    (bead) => !excludeTypes.includes(bead.type) && !bead.labels.some((label) => excludeLabels.includes(label)),
    (bead) => keys.every((key) => Object.hasOwn(bead.metadata, key) && bead.metadata[key] !== ""),
    (bead) => title === undefined || bead.title.toLowerCase().includes(title),
    (bead) => createdAfter === undefined || bead.createdAt > createdAfter,
    (bead) => closedAfter === undefined || (bead.closedAt ?? -Infinity) > closedAfter,
  ]
}

const childrenOf = (parent: string): Effect.Effect<ReadonlySet<string>, GcError, Store> =>
  Effect.map(
    Effect.zipRight(getBeads([parent]), edgesOf("to", [parent])),
    (edges) => new Set(edges.filter(({ type }) => type === EdgeType.parentChild).map(({ from }) => from)),
  )

export const searchBeads = (search: Search): Effect.Effect<Array<Bead>, GcError, Store> =>
  Effect.gen(function* () {
    const { among, assignee, types, labels, order = "priority", limit, parent } = search
    const children = parent === undefined ? undefined : yield* childrenOf(parent)
    const conditions = conditionsOf(search)
    const pairs = (search.metadata ?? []).filter((field) => field.includes("="))
    const query: BeadQuery = {
      assignees: assignee === undefined ? undefined : [assignee],
      types: types?.length ? types : undefined,
      labels,
      metadata: Object.fromEntries(pairs.map((pair) => pair.split(/=(.*)/s, 2))),
      where: (bead) => (children?.has(bead.id) ?? true) && conditions.every((holds) => holds(bead)),
      order,
      limit: limit || undefined,
    }
    if (among === "ready") return yield* readyBeads({ ...query, controls: true, ephemeral: true })
    const statuses = typeof among === "string" ? undefined : among
    const reachesClosed = among === "all" || statuses?.includes("closed")
    return yield* listBeads({ ...query, statuses, phases: reachesClosed ? undefined : LIVE })
  })
