import * as Effect from "effect/Effect"
import type { GcError } from "../../base/errors.ts"
import { AddressBook } from "../../city/mail/address.ts"
import type { Ledger } from "../../engine/ledger.ts"
import type { Store } from "../../engine/store.ts"
import type { Globals } from "../frontend/command.ts"
import { cityWorkspace, type reading } from "../layers.ts"

/** Runs an operation on the city's store, with the city's addresses as this caller names them. */
export const withMail = <A>(
  access: typeof reading,
  operation: (book: AddressBook) => Effect.Effect<A, GcError, Store | Ledger>,
): Effect.Effect<A, GcError, Globals> =>
  Effect.flatMap(cityWorkspace, (workspace) =>
    access(workspace, operation(new AddressBook(workspace.place, process.env))),
  )
