// Saying something to a session, and what becomes of it.
import * as Effect from "effect/Effect"
import { type GcError, Refusal } from "../../base/errors.ts"
import { orderedId } from "../../base/ids.ts"
import { commit, type Ledger } from "../../engine/ledger.ts"
import type { Draft } from "../../engine/ledger/draft.ts"
import type { Store } from "../../engine/store.ts"
import type { Queue } from "../../queue/queue.ts"
import { censusOf, troubleOf } from "./census.ts"
import { endNudge, enqueueNudge, type Fate, findNudge, listNudges, markSent, type Nudge, readNudge } from "./nudges.ts"
import { servingHosts } from "./read.ts"
import { type NudgeMode, putSession, type Session } from "./record.ts"
import { type Receipt, receiptOf, whyNoStart } from "./requests.ts"
import { awaitAnswer, type Operation, request, type Target } from "./target.ts"
import { describeTrouble } from "./trouble.ts"

export interface Saying {
  readonly text: string
  readonly mode: NudgeMode
  /** Whether it also ends a suspension of the session. */
  readonly resumes?: boolean
}

export interface Said extends Receipt {
  readonly nudge: string
  /** Whether the session was there to take it. */
  readonly wasListening: boolean
  /** What will keep it waiting, if something is known to. */
  readonly obstacle: string | undefined
}

/** How long a caller waits to hear what became of it. */
const PATIENCE_MS: Readonly<Record<NudgeMode, number>> = {
  queue: 0,
  "wait-idle": 3000,
  immediate: 15_000,
  interrupt: 15_000,
}

const obstacleFor = (
  draft: Draft,
  { place }: Target,
  { life, suspended, template }: Session,
  resumes = false,
): string | undefined => {
  if (life) return life.blocked ? `it is blocked: ${life.blocked.reason}` : life.unknown
  if (suspended && !resumes) return "it is suspended"
  const trouble = troubleOf(censusOf(draft), template)
  return trouble && trouble.until > draft.now
    ? `${template} ${describeTrouble(trouble, draft.now)}`
    : whyNoStart(place.city, template)
}

export const say = (kind: string, target: Target, { text, mode, resumes }: Saying): Operation<Said> => {
  const nudge = orderedId("nudge")
  return request(
    kind,
    target,
    (draft, session) => {
      const { life } = session
      if (life?.ending?.next === "close") throw new Refusal("closed", `session ${session.id} is being closed.`)
      const queued = enqueueNudge(draft, session, { id: nudge, text, mode })
      if (resumes && queued.suspended) putSession(draft, { ...queued, suspended: undefined })
      const wasListening =
        life?.incarnation !== undefined && !life.ending && !life.blocked && life.unknown === undefined
      return { ...receiptOf(session), nudge, wasListening, obstacle: obstacleFor(draft, target, session, resumes) }
    },
    true,
  )
}

/** Waits a little for a session that is listening. Nothing means that it is still queued. A failure is refused. */
export const fateOf = (
  { nudge, wasListening, alias }: Said,
  mode: NudgeMode,
): Effect.Effect<Nudge["end"], GcError, Store | Ledger | Queue> =>
  Effect.gen(function* () {
    const ended = Effect.map(readNudge(nudge), (found) => (found ? found.end : FORGOTTEN))
    const mayWait = wasListening && PATIENCE_MS[mode] > 0 && (yield* servingHosts).length > 0
    const end = yield* mayWait ? awaitAnswer(ended, PATIENCE_MS[mode]) : ended
    return end?.fate === "dead"
      ? yield* new Refusal("conflict", `${alias} did not get the message: ${end.reason}`)
      : end
  })

const FORGOTTEN = { fate: "unconfirmed", reason: "it was sent so long ago that its record has gone", at: 0 } as const

/** Hands a session's waiting nudges to `show`, as its provider's hook does before a turn, and gives how many. */
export const drainNudges = (
  { inbox }: Session,
  show: (nudges: ReadonlyArray<Nudge>) => Effect.Effect<void>,
): Operation<number> =>
  Effect.gen(function* () {
    // The others start a turn of their own.
    const ids = inbox.flatMap(({ id, mode, sentAt }) =>
      sentAt === undefined && (mode === "queue" || mode === "wait-idle") ? id : [],
    )
    if (ids.length === 0) return 0
    const taken = yield* commit((draft) => (draft.findAll(ids), ids.flatMap((id) => markSent(draft, id, true) ?? [])))
    if (taken.length > 0) yield* show(taken)
    yield* commit((draft) => (draft.findAll(ids), taken.map(({ id }) => endNudge(draft, id, "delivered"))))
    return taken.length
  })

/** All of them or none. */
export const dropNudges = (ids: ReadonlyArray<string>): Operation<void> =>
  commit((draft) => {
    draft.findAll(ids)
    for (const id of new Set(ids)) {
      if (!findNudge(draft, id)) throw new Refusal("not_found", `no nudge has the id "${id}".`)
      if (!endNudge(draft, id, "dead", "it was dropped")) throw new Refusal("conflict", `${id} is no longer waiting.`)
    }
  })

/** Deletes the records of nudges that ended before this time, and gives how many. Each would also go by itself. */
export const sweepNudges = (before: number, dryRun: boolean): Operation<number> =>
  Effect.gen(function* () {
    // A dead one is kept for its day, or its failure would not be seen.
    const fates: ReadonlyArray<Fate> = ["delivered", "unconfirmed"]
    const old = (yield* listNudges(fates)).filter(({ end }) => end!.at < before).map(({ id }) => id)
    if (!dryRun && old.length > 0)
      yield* commit((draft) => draft.each(draft.findAll(old), (bead) => bead && draft.erase(bead.id)))
    return old.length
  })
