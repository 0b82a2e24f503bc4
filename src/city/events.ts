// The event log as scripts read it.
import * as Effect from "effect/Effect"
import type { GcError } from "../base/errors.ts"
import { Key } from "../base/keys.ts"
import type { Bead } from "../engine/bead.ts"
import { EventType, type StoredEvent } from "../engine/event.ts"
import { Ledger } from "../engine/ledger.ts"
import { findBeads, withStore } from "../engine/read/beads.ts"
import { readEvents } from "../engine/read/events.ts"
import type { Store } from "../engine/store.ts"
import { fullJson } from "./beads/json.ts"
import { iterate } from "./iterate.ts"

export interface EventFilter {
  readonly after: number | undefined
  readonly types: ReadonlyArray<string>
  /** How far back to look, in milliseconds. */
  readonly since: number | undefined
  readonly runId: string | undefined
  /** By dotted path into the payload. */
  readonly payload: Readonly<Record<string, string>>
}

export const lastSeq: Effect.Effect<number, GcError, Store> = withStore((store) => store.lastSeq())

/** An event keeps only what it changed. The rest of its bead is as the bead is now. */
const payloadOf = ({ type, payload }: StoredEvent, bead: Bead | undefined): object | undefined => {
  if (bead === undefined || !type.startsWith("bead.") || type === EventType.claimRevoked) return payload ?? undefined
  if (type === EventType.beadClosed) return { bead: { ...fullJson(bead), status: "closed" } }
  return { bead: { ...fullJson(bead), closed_at: undefined, close_reason: undefined, status: "open", ...payload } }
}

const valueAt = (value: unknown, [key, ...rest]: ReadonlyArray<string>): unknown => {
  if (key === undefined || typeof value !== "object" || value === null) return key === undefined ? value : undefined
  const fields = new Map(Object.entries(value))
  // Metadata keys hold dots of their own.
  return fields.get([key, ...rest].join(".")) ?? valueAt(fields.get(key), rest)
}

const matches = (payload: unknown, [path, wanted]: readonly [string, string]): boolean => {
  const value = valueAt(payload, path.split("."))
  return value === wanted || JSON.stringify(value) === wanted
}

const eventsJson = (
  events: ReadonlyArray<StoredEvent>,
  filter: EventFilter,
): Effect.Effect<Array<object>, GcError, Store> =>
  Effect.map(findBeads(events.map(({ subject }) => subject)), (beads) =>
    events
      .map((event) => ({
        seq: event.seq,
        type: event.type,
        ts: new Date(event.at).toISOString(),
        actor: event.actor,
        subject: event.subject,
        run_id: event.runId ?? undefined,
        step_id: beads.get(event.subject)?.metadata[Key.stepId],
        payload: payloadOf(event, beads.get(event.subject)),
        ok: true,
      }))
      .filter(({ payload }) => Object.entries(filter.payload).every((condition) => matches(payload, condition))),
  )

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
      types: filter.types.length > 0 ? filter.types : undefined,
      since: filter.since === undefined ? undefined : Date.now() - filter.since,
      runId: filter.runId,
    }
    yield* iterate(
      (signal) => readEvents(ledger, query, { follow, signal }),
      (page) =>
        Effect.flatMap(eventsJson(page, filter), (events) =>
          events.length > 0 ? consume(events) : Effect.succeed(true),
        ),
    )
  })
