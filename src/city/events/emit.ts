// Events that scripts and people record.
import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { type GcError, messageOf, Refusal } from "../../base/errors.ts"
import { checkSize } from "../../base/json.ts"
import { isOwn } from "../../engine/bead.ts"
import { EventType, isNotable, type NewEvent } from "../../engine/event.ts"
import { commit, type Ledger } from "../../engine/ledger.ts"
import { findBeads } from "../../engine/read/beads.ts"
import type { Store } from "../../engine/store.ts"
import { beadsJson } from "../beads/json.ts"
import { SOURCE_TYPES } from "./execution.ts"

export interface Emission {
  readonly type: string
  /** Absent for the caller's own name. */
  readonly actor: string | undefined
  readonly subject: string | undefined
  readonly message: string | undefined
  /** JSON. */
  readonly payload: string | undefined
  /** The bead to give as the payload, if there is no other. */
  readonly beadId: string | undefined
}

/** The only failures of `gc event emit`. Scripts know them by their codes. */
export interface Rejection {
  readonly code: string
  readonly message: string
}

/** The one rejection that takes the store to find. */
export class MissingBead extends Refusal {}

const CACHE_ACTORS = new Set(["cache-local", "cache-reconcile"])
const JOURNAL_TYPES = new Set(["op.changed", "fact.recorded"])

export const rejectionOf = ({ type, actor, payload }: Emission, caller: string): Rejection | undefined => {
  if (actor ? actor.startsWith("cache-") : CACHE_ACTORS.has(caller))
    return { code: "reserved_actor", message: `the actor "${actor || caller}" is reserved. Give another --actor.` }
  if (payload && [...SOURCE_TYPES, EventType.beadDeleted].includes(type))
    return { code: "bead_payload_refused", message: `the payload of ${type} is its bead. Use --bead-payload ID.` }
  if (JOURNAL_TYPES.has(type))
    return { code: "journal_derived_refused", message: `${type} is reserved, and no command records it.` }
  if (isNotable(type))
    return { code: "reserved_type", message: `workers act on ${type}, so only the engine records it.` }
  return type.trim() === "" ? { code: "invalid_type", message: "an event needs a type." } : undefined
}

/** Any JSON is allowed. Readers only look up keys in a payload, which is harmless on other values. */
const parsePayload = (text: string): NewEvent["payload"] => {
  checkSize("The payload", text)
  try {
    return JSON.parse(text) as NewEvent["payload"]
  } catch (error) {
    throw new Refusal("invalid_argument", `--payload is not JSON: ${messageOf(error)}`)
  }
}

export const emitEvent = (
  { type, subject, message, payload: text, beadId }: Emission,
  actor: string,
): Effect.Effect<{ readonly hasPayload: boolean }, GcError, Store | Ledger> =>
  Effect.gen(function* () {
    const found = beadId ? (yield* findBeads([beadId])).get(beadId) : undefined
    const bead = found && !isOwn(found) ? found : undefined
    if (beadId && !bead && type !== EventType.beadDeleted)
      return yield* new MissingBead("not_found", `no bead has the id ${JSON.stringify(beadId)}.`)
    const ofBead = bead && JSON.stringify({ bead: (yield* beadsJson([bead]))[0] })
    const fallback = (ofBead === undefined ? null : JSON.parse(ofBead)) as NewEvent["payload"]
    const given = attempt(() => (text ? parsePayload(text) : fallback))
    const payload = yield* bead ? Effect.orElseSucceed(given, () => fallback) : given
    const about = { id: subject || beadId || "", runId: bead?.runId ?? null }
    yield* commit((draft) => {
      draft.actor = actor
      draft.emit(type, about, payload, message ? { message } : undefined)
    })
    return { hasPayload: payload !== null }
  })
