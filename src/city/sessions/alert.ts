import type * as Effect from "effect/Effect"
import type { GcError } from "../../base/errors.ts"
import type { Ledger } from "../../engine/ledger.ts"
import type { Store } from "../../engine/store.ts"
import { AddressBook, CONTROLLER, HUMAN } from "../mail/address.ts"
import { sendMail } from "../mail/send.ts"
import type { Stage } from "./stage.ts"

/** Mails a person. While their inbox holds a message with this key, no second one is sent. */
export const alert = (
  { config }: Stage,
  dedup: string,
  subject: string,
  body: string,
): Effect.Effect<unknown, GcError, Store | Ledger> =>
  sendMail(new AddressBook({ city: config().roster.city, rig: undefined }, {}), {
    from: CONTROLLER,
    to: HUMAN,
    subject,
    body,
    dedup,
  })
