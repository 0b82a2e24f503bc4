// The `execution.*` events. They say nothing that a workflow's bead events do not, so a step does not pay to store
// them: they are worked out for a reader who names them.
import * as Effect from "effect/Effect"
import { type GcError, Refusal } from "../../base/errors.ts"
import { Key } from "../../base/keys.ts"
import { type Bead, isControl } from "../../engine/bead.ts"
import { EdgeType, isBlocking } from "../../engine/edge.ts"
import { EventType, type Extras, type StoredEvent } from "../../engine/event.ts"
import { commit, type Ledger } from "../../engine/ledger.ts"
import { beadsOfRun, findBeads, withStore } from "../../engine/read/beads.ts"
import type { Store } from "../../engine/store.ts"

const ASSOCIATED = "execution.work_associated"
const DEFINED = "execution.step_defined"
const STARTED = "execution.step_started"
const COMPLETED = "execution.step_completed"

const SOURCES: ReadonlyMap<string, string> = new Map([
  [ASSOCIATED, EventType.beadCreated],
  [DEFINED, EventType.beadCreated],
  [STARTED, EventType.beadUpdated],
  [COMPLETED, EventType.beadClosed],
])

export const SOURCE_TYPES: ReadonlyArray<string> = [...new Set(SOURCES.values())]

/** The types to read in order to have these. */
export const storedTypes = (types: ReadonlyArray<string>): Array<string> => [
  ...new Set(
    types.flatMap((type) => [type, SOURCES.get(type) ?? type, type === STARTED ? EventType.beadClosed : type]),
  ),
]

interface Fact {
  readonly type: string
  readonly subject: string
  readonly extras?: Extras
}

const isWorkflow = (root: Bead | undefined): boolean => root?.step?.action.kind === "workflow"

/** For a root, its input. For a step, what it needs. By the bead's id. */
const definitionsOf = (beads: ReadonlyArray<Bead>): Effect.Effect<Map<string, Array<Fact>>, GcError, Store> =>
  Effect.gen(function* () {
    const sourceOf = (bead: Bead): string => (bead.id === bead.runId && bead.metadata[Key.inputConvoyId]) || bead.id
    const edges = yield* withStore((store) => store.edges("from", [...new Set(beads.map(sourceOf))]))
    const targets = yield* findBeads(edges.map(({ to }) => to))
    const bySource = new Map(beads.map((bead) => [sourceOf(bead), edges.slice(0, 0)]))
    for (const edge of edges) bySource.get(edge.from)!.push(edge)
    const factsOf = (bead: Bead): Array<Fact> => {
      const own = bySource.get(sourceOf(bead))!
      if (bead.id === bead.runId) {
        const work = own.filter(({ type }) => type === EdgeType.tracks).map(({ to }) => to)
        return work.toSorted().map((subject) => ({ type: ASSOCIATED, subject }))
      }
      const needs = own.filter(isBlocking).map(({ to }) => targets.get(to))
      const names = needs.flatMap((need) => (need?.runId === bead.runId && need.metadata[Key.stepId]) || [])
      const extras = { step_id: bead.metadata[Key.stepId], depends_on_step_ids: [...new Set(names)].toSorted() }
      return [{ type: DEFINED, subject: bead.id, extras }]
    }
    return new Map(beads.map((bead) => [bead.id, factsOf(bead)]))
  })

const factsFrom = (
  { type, payload }: StoredEvent,
  bead: Bead,
  definition: Array<Fact>,
  underWay: Set<string>,
): Array<Fact> => {
  if (type === EventType.beadCreated) return definition
  if (isControl(bead)) return []
  const [was, is] = [underWay.delete(bead.id), payload?.["status"] === "in_progress"]
  if (is) underWay.add(bead.id)
  if (type === EventType.beadUpdated && (was || !is)) return []
  const extras = { ...definition[0]!.extras, session_id: bead.metadata[Key.sessionId] }
  return [{ type: type === EventType.beadClosed ? COMPLETED : STARTED, subject: bead.id, extras }]
}

/**
 * The events of these types, or all if there are none. One that is worked out has the number of its source.
 * `underWay` carries from page to page the steps that have started, so that a note on one is not another start.
 */
export const withExecution = (
  events: ReadonlyArray<StoredEvent>,
  types: ReadonlyArray<string>,
  underWay: Set<string>,
): Effect.Effect<ReadonlyArray<StoredEvent>, GcError, Store> =>
  Effect.gen(function* () {
    if (!types.some((type) => SOURCES.has(type))) return events
    const isSource = ({ type, runId }: StoredEvent): boolean => runId !== null && SOURCE_TYPES.includes(type)
    const beads = yield* findBeads(events.filter(isSource).flatMap(({ subject, runId }) => [subject, runId!]))
    const definitions = yield* definitionsOf([...beads.values()].filter(({ runId }) => isWorkflow(beads.get(runId!))))
    const derived = (event: StoredEvent): Array<StoredEvent> => {
      const definition = isSource(event) ? definitions.get(event.subject) : undefined
      const facts = definition ? factsFrom(event, beads.get(event.subject)!, definition, underWay) : []
      return facts.map((fact) => ({ ...event, payload: null, ...fact }))
    }
    return events.flatMap((event) => [event, ...derived(event)]).filter(({ type }) => types.includes(type))
  })

/** Counts the events that describe a workflow's input and steps as they are now. With `apply`, adds them to the log. */
export const reemitExecution = (
  runId: string,
  apply: boolean,
): Effect.Effect<{ work: number; steps: number }, GcError, Store | Ledger> =>
  Effect.gen(function* () {
    const beads = yield* beadsOfRun(runId)
    if (!isWorkflow(beads.find(({ id }) => id === runId)))
      return yield* new Refusal("invalid_argument", `${runId} is not a run of a v2 formula.`)
    const facts = [...(yield* definitionsOf(beads)).values()].flat()
    if (apply) {
      yield* commit((draft) => {
        for (const { type, subject, extras } of facts) draft.emit(type, { id: subject, runId }, null, extras)
      })
    }
    const work = facts.filter(({ type }) => type === ASSOCIATED).length
    return { work, steps: facts.length - work }
  })
