// A session leaves a note for its successor. The note and the restart are one commit, so there is never just one.
import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { Refusal } from "../../base/errors.ts"
import { Key } from "../../base/keys.ts"
import { isClosed } from "../../engine/bead.ts"
import { updateBead } from "../../engine/beads/update.ts"
import type { Draft } from "../../engine/ledger/draft.ts"
import { findAgent, readRoster } from "../config/agents.ts"
import type { Agent } from "../config/agent.ts"
import { readNamedSessions } from "../config/named-sessions.ts"
import type { AddressBook } from "../mail/address.ts"
import { SHOWN_ONCE } from "../mail/reminder.ts"
import { type Content, sendMail } from "../mail/send.ts"
import { route, takeOver } from "../sling/route.ts"
import { assignedTo } from "./demand.ts"
import { namesOf, putSession, type Session } from "./record.ts"
import { restartFresh } from "./requests.ts"
import { lookUp, once, type Operation, reach, type Target } from "./target.ts"

export interface Handoff extends Content {
  /** The provider is making room in its context by itself, so there is no restart. */
  readonly auto: boolean
  /** Restart even a session that a person may be talking to. */
  readonly force: boolean
  /** Another agent, which gets the note and the session's work. */
  readonly heir?: string | undefined
}

export interface HandedOff {
  readonly to: string
  readonly mail: string
  readonly restarts: boolean
}

const isAttended = ({ place }: Target, { alias, origin }: Session): boolean =>
  origin === "named" &&
  readNamedSessions(readRoster(place.city)).some(
    (named) => named.address === alias && named.settings.text("mode") !== "always",
  )

/** The session loses its claims, so nothing that is left of it can write their results. */
const bequeath = (draft: Draft, session: Session, agent: Agent, ids: ReadonlyArray<string>): void => {
  for (const bead of draft.findAll(ids)) {
    if (!bead || isClosed(bead) || !namesOf(session).includes(bead.assignee)) continue
    // Work that was kept over a restart names no life, and only one that is named can be fenced out.
    const setMetadata = { [Key.sessionId]: session.id, [Key.sessionEpoch]: String(session.epoch) }
    takeOver(draft, updateBead(draft, bead.id, { setMetadata }), { force: false, reassign: true })
    route({ draft, agent }, updateBead(draft, bead.id, { assignee: "" }))
  }
}

export const handOff = (
  book: AddressBook,
  target: Target,
  { auto, force, subject, body, heir }: Handoff,
): Operation<HandedOff & { readonly replayed?: true }> =>
  once("handoff", target, (remember) =>
    Effect.gen(function* () {
      if (!auto && subject.trim() === "") return yield* new Refusal("invalid_argument", "a handoff needs a subject.")
      const session = yield* lookUp(target)
      const restarts = !auto && (force || !(yield* attempt(() => isAttended(target, session))))
      const { city, rig } = target.place
      const agent = heir === undefined ? undefined : yield* attempt(() => findAgent(readRoster(city), heir, rig?.name))
      const work = agent ? (yield* assignedTo(session)).map(({ id }) => id) : []
      const resultOf = (mail: string): HandedOff => ({ to: agent?.address ?? session.alias, mail, restarts })
      const { sent } = yield* sendMail(book, {
        from: undefined,
        to: agent?.address ?? session.id,
        subject: subject.trim() || "Your context was compacted",
        body: body || (auto ? "Run gc prime, and then gc hook, to find your place again." : ""),
        labels: auto ? SHOWN_ONCE : [],
        alongside: (draft, [note]) => {
          const found = reach(draft, session.id, target)
          const parting = { kind: "handoff", epoch: found.epoch, at: draft.now, mail: note!.id } as const
          const now =
            auto || found.suspended ? found : putSession(draft, { ...found, parting: agent ? undefined : parting })
          if (agent) bequeath(draft, now, agent, work)
          if (restarts) restartFresh(draft, now, "it handed off", target.name === undefined)
          remember(draft, resultOf(note!.id))
        },
      })
      return resultOf(sent[0]!.id)
    }),
  )
