// Beads as scripts read them. The field names are those of Beads, and an empty text is left out.
import * as Effect from "effect/Effect"
import type { GcError } from "../../base/errors.ts"
import { printExact } from "../../base/json.ts"
import { Key, type Metadata } from "../../base/keys.ts"
import { type Bead, type Comment, isStatus } from "../../engine/bead.ts"
import { type Edge, EdgeType } from "../../engine/edge.ts"
import { edgesOf, findBeads } from "../../engine/read/beads.ts"
import type { Store } from "../../engine/store.ts"

interface EdgeJson {
  readonly issue_id: string
  readonly depends_on_id: string
  readonly type: string
}

export interface CommentJson {
  readonly id: string
  readonly issue_id: string
  readonly author: string
  readonly text: string
  readonly created_at: string
}

export interface BeadJson {
  readonly id: string
  readonly title: string
  readonly description: string | undefined
  readonly status: string
  readonly priority: number
  readonly issue_type: string
  readonly assignee: string | undefined
  readonly parent: string | undefined
  readonly ref: string | undefined
  readonly labels: ReadonlyArray<string>
  readonly metadata: Metadata
  readonly dependencies: ReadonlyArray<EdgeJson> | undefined
  readonly ephemeral: boolean | undefined
  readonly created_at: string
  readonly updated_at: string
  readonly defer_until: string | undefined
  readonly design?: string | undefined
  readonly acceptance_criteria?: string | undefined
  readonly owner?: string | undefined
  readonly external_ref?: string | undefined
  readonly estimated_minutes?: number | undefined
  readonly started_at?: string | undefined
  readonly due_at?: string | undefined
  readonly heartbeat_at?: string | undefined
  readonly comment_count?: number | undefined
  readonly notes?: string | undefined
  readonly created_by?: string | undefined
  readonly closed_at?: string | undefined
  readonly close_reason?: string | undefined
  readonly await_type?: string | undefined
  readonly await_id?: string | undefined
  /** Nanoseconds. */
  readonly timeout?: number | undefined
  readonly expires_at?: string | undefined
}

/** The bead at the other end of an edge. */
export type LinkJson = EdgeJson & BeadJson & { readonly dependency_type: string }

export interface DetailedBeadJson extends BeadJson {
  readonly dependencies: ReadonlyArray<LinkJson>
  readonly dependents: ReadonlyArray<LinkJson>
  readonly comments: ReadonlyArray<CommentJson> | undefined
  readonly dependency_count: number
  readonly dependent_count: number
}

/** Whole seconds, which is all that jq's `fromdate` reads. */
export const timestamp = (millis: number): string => `${new Date(millis).toISOString().slice(0, 19)}Z`

const optionalTime = (millis: number | undefined): string | undefined =>
  millis === undefined ? undefined : timestamp(millis)

export const commentJson = (beadId: string, { id, author, text, createdAt }: Comment): CommentJson => ({
  id,
  issue_id: beadId,
  author,
  text,
  created_at: timestamp(createdAt),
})

const edgeJson = ({ from, to, type }: Edge): EdgeJson => ({ issue_id: from, depends_on_id: to, type })

/** The fields of `gc ready`, whose contract allows no others. */
export const briefJson = (bead: Bead, needs: ReadonlyArray<Edge> = []): BeadJson => ({
  id: bead.id,
  title: bead.title,
  description: bead.description || undefined,
  status: bead.status,
  priority: bead.priority,
  issue_type: bead.type,
  assignee: bead.assignee || undefined,
  parent: needs.find(({ type }) => type === EdgeType.parentChild)?.to,
  ref: bead.metadata[Key.stepRef] ?? bead.metadata[Key.formulaName],
  labels: bead.labels,
  metadata: bead.metadata,
  dependencies: needs.length > 0 ? needs.map(edgeJson) : undefined,
  ephemeral: bead.details.ephemeral,
  created_at: timestamp(bead.createdAt),
  updated_at: timestamp(bead.updatedAt),
  defer_until: bead.deferUntil === null ? undefined : timestamp(bead.deferUntil),
})

export const gateJson = ({ step, alarm }: Bead): Partial<BeadJson> | undefined =>
  step?.action.kind === "gate"
    ? {
        await_type: step.action.type || undefined,
        await_id: step.action.id || undefined,
        timeout: step.action.timeoutMs && step.action.timeoutMs * 1e6,
        expires_at: alarm === null ? undefined : timestamp(alarm),
      }
    : undefined

/** A custom status that came with an import is shown as it was given. */
const shownStatus = ({ status, details: { givenStatus } }: Bead): string =>
  status === "blocked" && givenStatus !== undefined && !isStatus(givenStatus) ? givenStatus : status

export const fullJson = (bead: Bead, needs: ReadonlyArray<Edge> = []): BeadJson => ({
  // A long number is kept in the form that only `printExact` reads.
  ...(bead.details.extra && (JSON.parse(printExact(bead.details.extra)) as typeof bead.details.extra)),
  ...briefJson(bead, needs),
  status: shownStatus(bead),
  acceptance_criteria: bead.details.acceptanceCriteria || undefined,
  owner: bead.details.owner || undefined,
  external_ref: bead.details.externalRef || undefined,
  estimated_minutes: bead.details.estimatedMinutes,
  started_at: optionalTime(bead.details.startedAt),
  due_at: optionalTime(bead.details.dueAt),
  heartbeat_at: optionalTime(bead.details.heartbeatAt),
  comment_count: bead.details.comments?.length ?? 0,
  design: bead.details.design || undefined,
  notes: bead.notes || undefined,
  created_by: bead.details.createdBy,
  closed_at: bead.closedAt === null ? undefined : timestamp(bead.closedAt),
  close_reason: bead.details.closeReason,
  ...gateJson(bead),
})

/** The edges at one end of each bead, by its id. */
export const edgesByBead = (
  end: "from" | "to",
  beads: ReadonlyArray<Bead>,
): Effect.Effect<ReadonlyMap<string, ReadonlyArray<Edge>>, GcError, Store> =>
  Effect.map(
    edgesOf(
      end,
      beads.map(({ id }) => id),
    ),
    (edges) => {
      const groups = new Map(beads.map(({ id }) => [id, new Array<Edge>()]))
      for (const edge of edges) groups.get(edge[end])?.push(edge)
      return groups
    },
  )

/** The beads with their dependencies. */
export const beadsJson = (
  beads: ReadonlyArray<Bead>,
  shape: typeof fullJson = fullJson,
): Effect.Effect<Array<BeadJson>, GcError, Store> =>
  Effect.map(edgesByBead("from", beads), (needs) => beads.map((bead) => shape(bead, needs.get(bead.id))))

/** The beads, each with those that it depends on and those that depend on it. */
export const detailedJson = (beads: ReadonlyArray<Bead>): Effect.Effect<Array<DetailedBeadJson>, GcError, Store> =>
  Effect.gen(function* () {
    const [needs, dependents] = [yield* edgesByBead("from", beads), yield* edgesByBead("to", beads)]
    const edges = [...needs.values(), ...dependents.values()].flat()
    const others = yield* findBeads(edges.flatMap(({ from, to }) => [from, to]))
    const links = (group: ReadonlyArray<Edge> | undefined, end: "from" | "to"): Array<LinkJson> =>
      (group ?? [])
        .map((edge) => ({ edge, other: others.get(edge[end])! }))
        .toSorted((a, b) => a.other.serial - b.other.serial)
        .map(({ edge, other }) => ({ ...fullJson(other), ...edgeJson(edge), dependency_type: edge.type }))
    return beads.map((bead) => ({
      ...fullJson(bead, needs.get(bead.id)),
      dependencies: links(needs.get(bead.id), "to"),
      dependents: links(dependents.get(bead.id), "from"),
      dependency_count: needs.get(bead.id)!.length,
      dependent_count: dependents.get(bead.id)!.length,
      comments: bead.details.comments?.map((comment) => commentJson(bead.id, comment)),
    }))
  })
