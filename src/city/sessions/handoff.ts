// A session leaves a note for its successor. The note and the restart are one commit, so there is never just one.
import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { Refusal } from "../../base/errors.ts"
import { readRoster } from "../config/agents.ts"
import { readNamedSessions } from "../config/named-sessions.ts"
import type { AddressBook } from "../mail/address.ts"
import { SHOWN_ONCE } from "../mail/reminder.ts"
import { type Content, sendMail } from "../mail/send.ts"
import type { Session } from "./record.ts"
import { restartFresh } from "./requests.ts"
import { lookUp, once, type Operation, reach, type Target } from "./target.ts"

export interface Handoff extends Content {
  /** The provider is making room in its context by itself, so there is no restart. */
  readonly auto: boolean
  /** Restart even a session that a person may be talking to. */
  readonly force: boolean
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

export const handOff = (
  book: AddressBook,
  target: Target,
  { auto, force, subject, body }: Handoff,
): Operation<HandedOff & { readonly replayed?: true }> =>
  once("handoff", target, (remember) =>
    Effect.gen(function* () {
      if (!auto && subject.trim() === "") return yield* new Refusal("invalid_argument", "a handoff needs a subject.")
      const session = yield* lookUp(target)
      const restarts = !auto && (force || !(yield* attempt(() => isAttended(target, session))))
      const resultOf = (mail: string): HandedOff => ({ to: session.alias, mail, restarts })
      const { sent } = yield* sendMail(book, {
        from: undefined,
        to: session.id,
        subject: subject.trim() || "Your context was compacted",
        body: body || (auto ? "Run gc prime, and then gc hook, to find your place again." : ""),
        labels: auto ? SHOWN_ONCE : [],
        alongside: (draft, [note]) => {
          const now = reach(draft, session.id, target)
          if (restarts) restartFresh(draft, now, "it handed off", target.name === undefined)
          remember(draft, resultOf(note!.id))
        },
      })
      return resultOf(sent[0]!.id)
    }),
  )
