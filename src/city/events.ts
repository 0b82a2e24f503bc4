// The event log as scripts read it.
import * as Effect from "effect/Effect"
import { type GcError, Refusal } from "../base/errors.ts"
import { Key } from "../base/keys.ts"
import type { Bead } from "../engine/bead.ts"
import { EventType, type StoredEvent } from "../engine/event.ts"
import { Ledger } from "../engine/ledger.ts"
import { findBeads, withStore } from "../engine/read/beads.ts"
import { readEvents } from "../engine/read/events.ts"
import type { Store } from "../engine/store.ts"
import { fullJson } from "./beads/json.ts"
import { SOURCE_TYPES, storedTypes, withExecution } from "./events/execution.ts"
import { iterate } from "./iterate.ts"

export interface EventFilter {
  readonly after: number | undefined
  readonly types: ReadonlyArray<string>
  /** How far back to look, in milliseconds. */
  readonly since: number | undefined
  readonly runId: string | undefined
  /** Each is `path=value`, with a dotted path into the payload. Of those with one path, any may match. */
  readonly payload: ReadonlyArray<string>
  /** Hears that retention has deleted events that were asked for. */
  readonly missed?: ((message: string) => void) | undefined
}

export const lastSeq: Effect.Effect<number, GcError, Store> = withStore((store) => store.lastSeq())

/** This city's place in a cursor such as `alpha:4,beta:9`. One that leaves the city out is at its beginning. */
export const cursorIn = (cursor: string, city: string | undefined): Effect.Effect<number, Refusal> => {
  const places = cursor.split(",").map((part) => /^(.+):(\d{1,15})$/.exec(part.trim()))
  return places.includes(null)
    ? Effect.fail(new Refusal("invalid_argument", "a cursor is a list of CITY:SEQ, such as alpha:4,beta:9"))
    : Effect.succeed(Number(places.find((place) => place![1] === city)?.[2] ?? 0))
}

/** An event keeps only what it changed. The rest of its bead is as the bead is now. */
const payloadOf = ({ type, subject, payload }: StoredEvent, bead: Bead | undefined): object | undefined => {
  if (!SOURCE_TYPES.includes(type) || subject === "" || payload?.["bead"] !== undefined) return payload ?? undefined
  const now = bead ? fullJson(bead) : { id: subject }
  if (type === EventType.beadClosed) return { bead: { ...now, status: "closed" } }
  return { bead: { ...now, closed_at: undefined, close_reason: undefined, status: "open", ...payload } }
}

const valueAt = (value: unknown, [key, ...rest]: ReadonlyArray<string>): unknown => {
  if (key === undefined || typeof value !== "object" || value === null) return key === undefined ? value : undefined
  const fields = new Map(Object.entries(value))
  // Metadata keys hold dots of their own.
  return fields.get([key, ...rest].join(".")) ?? valueAt(fields.get(key), rest)
}

const matcher = (conditions: ReadonlyArray<string>): ((payload: unknown) => boolean) => {
  const wanted = new Map<string, Array<string>>()
  for (const [path, value] of conditions.map((condition) => condition.split(/=(.*)/s)))
    wanted.set(path!, [...(wanted.get(path!) ?? []), value!])
  return (payload) =>
    [...wanted].every(([path, values]) => {
      const found = valueAt(payload, path.split("."))
      return values.some((value) => found === value || JSON.stringify(found) === value)
    })
}

/** Events as `gc events` prints them. */
export const eventsJson = (
  page: ReadonlyArray<StoredEvent>,
  filter: Pick<EventFilter, "types" | "payload">,
  underWay = new Set<string>(),
): Effect.Effect<Array<object>, GcError, Store> =>
  Effect.gen(function* () {
    // A subject can be any text, and no id has a NUL, which PostgreSQL would refuse.
    const beads = yield* findBeads(page.map(({ subject }) => subject).filter((id) => !id.includes("\0")))
    const matches = matcher(filter.payload)
    return (yield* withExecution(page, filter.types, underWay))
      .map((event) => ({
        seq: event.seq,
        type: event.type,
        ts: new Date(event.at).toISOString(),
        actor: event.actor,
        subject: event.subject || undefined,
        run_id: event.runId ?? undefined,
        step_id: beads.get(event.subject)?.metadata[Key.stepId],
        ...event.extras,
        payload: payloadOf(event, beads.get(event.subject)),
        ok: true,
      }))
      .filter(({ payload }) => matches(payload))
  })

/**
 * Hands the matching events to `consume`, a page at a time, until it gives false.
 * To `follow` is to wait for new ones, and to leave out old ones unless the filter says where to start.
 */
export const streamEvents = (
  filter: EventFilter,
  follow: boolean,
  consume: (events: ReadonlyArray<object>) => Effect.Effect<boolean>,
): Effect.Effect<void, GcError, Store | Ledger> =>
  Effect.gen(function* () {
    const ledger = yield* Ledger
    const query = {
      after: filter.after ?? (follow && filter.since === undefined ? yield* lastSeq : 0),
      types: filter.types.length > 0 ? storedTypes(filter.types) : undefined,
      since: filter.since === undefined ? undefined : Math.floor(Date.now() - filter.since),
      runId: filter.runId,
    }
    const underWay = new Set<string>()
    yield* iterate(
      (signal) =>
        readEvents(ledger, query, {
          follow,
          signal,
          missed: filter.missed && (({ message }) => filter.missed!(message)),
        }),
      (page) =>
        Effect.flatMap(eventsJson(page, filter, underWay), (events) =>
          events.length > 0 ? consume(events) : Effect.succeed(true),
        ),
    )
  })
