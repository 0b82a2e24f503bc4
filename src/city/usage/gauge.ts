// Reading what one session has used since it was last read. Its place in each file is stored in the same commit as the
// usage, which is what counts a call once through any crash.
import { isDeepStrictEqual } from "node:util"
import * as Effect from "effect/Effect"
import { attemptPromise } from "../../base/attempt.ts"
import type { GcError } from "../../base/errors.ts"
import type { Bead } from "../../engine/bead.ts"
import { commit } from "../../engine/ledger.ts"
import type { Draft } from "../../engine/ledger/draft.ts"
import { BRIEF, findOwn, putOwn, readOwn } from "../../engine/own.ts"
import { withStore } from "../../engine/read/beads.ts"
import { DAY_MS, type Fact, recordUsage } from "../../engine/usage.ts"
import { readSession } from "../sessions/read.ts"
import { namesOf, type Session, sessionOf } from "../sessions/record.ts"
import type { Services, Stage } from "../sessions/stage.ts"
import type { Call, Found } from "../transcripts/format.ts"
import { type Conversation, conversationOf, FORMATS, locate, type Watcher } from "../transcripts/locate.ts"
import { type Cursor, readRows } from "../transcripts/rows.ts"
import { count, type Counted } from "./count.ts"

/** The type of a gauge whose session may have more to read. */
const GAUGE = "gc:gauge"

export interface Gauge extends Counted {
  readonly session: string
  readonly host: string
  readonly version: number
  readonly isOpen: boolean
  readonly conversation: Conversation
  readonly cursors: Readonly<Record<string, Cursor>>
}

const KEPT_MS = 7 * DAY_MS

/** Of the beads that it had claimed by then and not yet let go, the last. */
const heldAt = (draft: Draft, session: Session, time: number): Bead | undefined => {
  const claims = (session.claimed ?? []).filter(({ at }) => at <= time)
  const heldUntil = ({ closedAt, assignee, status, updatedAt }: Bead): number =>
    closedAt ?? (status === "in_progress" && namesOf(session).includes(assignee) ? Infinity : updatedAt)
  const claim = claims.findLast(({ id }) => {
    const bead = draft.find(id)
    return bead !== undefined && time <= heldUntil(bead)
  })
  return claim && draft.get(claim.id)
}

const factOf = (draft: Draft, session: Session, source: Conversation, call: Call & { calls: number }): Fact => {
  const { id, at, model, ...amounts } = call
  return {
    use: { ...amounts, provider: source.provider, model: model || source.model || "unknown" },
    at,
    bead: heldAt(draft, session, at),
    agent: session.template,
    session,
    request: id,
  }
}

/** Gives whether the session is still running here. While it is, `watcher` follows its files. */
export const takeReading = (stage: Stage, id: string, watcher: Watcher): Effect.Effect<boolean, GcError, Services> =>
  Effect.gen(function* () {
    const [own, { host }] = [`${GAUGE}:${id}`, stage]
    const before = (yield* withStore((store) => readOwn<Gauge>(store, own)))?.state
    const session = yield* readSession(id)
    if (!session) {
      if (before) yield* commit((draft) => draft.find(own) && draft.erase(own))
      return false
    }
    const isOpen = session.life?.host === host
    const present = conversationOf(session)
    // One that it has left, as by /clear, is read to its end first.
    const left = before?.isOpen && !isDeepStrictEqual(before.conversation, JSON.parse(JSON.stringify(present ?? null)))
    const conversations = [...(left ? [before.conversation] : []), ...(present ? [present] : [])]
    if (conversations.length === 0) return isOpen
    const since = (session.life ?? session.past?.at(-1))?.startedAt ?? session.createdAt
    let counted: Counted = before ?? { seen: [], floor: since - 1 }
    let cursors: Record<string, Cursor> = {}
    const facts: Array<(draft: Draft, now: Session) => Fact> = []
    for (const conversation of conversations) {
      const calls: Array<Call> = []
      cursors = {}
      yield* attemptPromise(async () => {
        const find = (): Found => locate(stage.config().roster.city, conversation)
        const { main, subagents } = watcher.follow(find)
        for (const path of [...main, ...subagents])
          cursors[path] = await readRows(path, before?.cursors[path], (row, memory) => {
            const call = FORMATS[conversation.format].call(row, memory)
            if (call) calls.push(call)
          })
      })
      const result = count(counted, calls)
      counted = result.counted
      for (const call of result.fresh) facts.push((draft, now) => factOf(draft, now, conversation, call))
    }
    // Lines without usage are read again next time, which costs less than a commit.
    if (facts.length === 0 && before?.isOpen === isOpen && !(left && present)) return isOpen
    const [version, conversation] = [(before?.version ?? 0) + 1, conversations.at(-1)!]
    const state: Gauge = { ...counted, session: id, host, version, isOpen, conversation, cursors }
    yield* commit((draft) => {
      if (findOwn<Gauge>(draft, own)?.state.version !== before?.version) return
      const now = sessionOf(draft.find(id)) ?? session
      recordUsage(
        draft,
        draft.each(facts, (fact) => fact(draft, now)),
      )
      putOwn(draft, isOpen ? GAUGE : `${BRIEF}gauge`, { id: own, state, alarm: isOpen ? null : draft.now + KEPT_MS })
    })
    return isOpen
  })
