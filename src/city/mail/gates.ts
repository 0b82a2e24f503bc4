// Gates of the type "mail". As in Beads, a gate's id is text that a subject must contain, in either case.
import type * as Effect from "effect/Effect"
import type { GcError } from "../../base/errors.ts"
import { type Bead, isClosed } from "../../engine/bead.ts"
import { openGate } from "../../engine/control/gate.ts"
import { settle } from "../../engine/flow/settle.ts"
import type { Draft } from "../../engine/ledger/draft.ts"
import { MAIL_GATES } from "../../engine/mail.ts"
import { listBeads } from "../../engine/read/beads.ts"
import type { Store } from "../../engine/store.ts"
import { LIVE } from "../beads/search.ts"
import type { Message } from "./message.ts"

/** Gates whose clock has not started count too: an answer may come before the step that asked for it has closed. */
export const gatesAwaiting = (subject: string): Effect.Effect<Array<Bead>, GcError, Store> => {
  const text = subject.toLowerCase()
  return listBeads({
    phases: LIVE,
    routes: [MAIL_GATES],
    order: "oldest",
    where: ({ step }) =>
      step?.action.kind === "gate" && step.action.id !== "" && text.includes(step.action.id.toLowerCase()),
  })
}

/** Opens those that are still shut, and gives each one's step the message. */
export const openGates = (draft: Draft, gates: ReadonlyArray<Bead>, message: Message): void => {
  const shut = draft.findAll(gates.map(({ id }) => id)).flatMap((gate) => (gate && !isClosed(gate) ? gate.id : []))
  draft.each(shut, (id) => draft.dependents(id))
  for (const id of shut) openGate(draft, draft.step(id), JSON.stringify(message), `Mail ${message.id} came`)
  settle(draft)
}
