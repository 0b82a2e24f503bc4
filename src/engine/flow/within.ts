// Starting a run inside an application's own transaction. It only inserts: no grouping, and no claim.
import { Refusal } from "../../base/errors.ts"
import { andThen, type Awaitable } from "../../base/awaitable.ts"
import type { LedgerService } from "../ledger.ts"
import { seal } from "../ledger/changes.ts"
import { Draft } from "../ledger/draft.ts"
import { Memory } from "../ledger/memory.ts"
import type { Guest } from "../store.ts"
import { checkSameInput } from "./runs.ts"
import { settle } from "./settle.ts"
import { addRun, type NewRun } from "./start.ts"

/** Synchronous if the transaction is. */
export const startWithin = ({ committer, actor }: LedgerService, guest: Guest, options: NewRun): Awaitable<void> => {
  const memory = new Memory(committer.recipes)
  const draft = new Draft(memory, committer.clock.now())
  draft.actor = actor
  // A limit is a shared row, which the application's transaction must not lock. A worker's alarm takes the run to it.
  addRun(draft, options.settings.limits ? { ...options, delayMs: options.delayMs ?? 0 } : options)
  settle(draft)
  const { changes } = seal(draft, memory)
  const insert = (): Awaitable<void> =>
    andThen(guest.commit(changes), (inserted) => {
      if (inserted) return undefined
      return andThen(guest.run(options.id), (first) => {
        if (first) return checkSameInput(first, options)
        throw new Refusal(
          "conflict",
          `The key "${options.key}" was used after this transaction began. Try the transaction again.`,
        )
      })
    })
  if (options.key === undefined) return insert()
  // On MySQL an insert that meets the first run locks it, and would hold up its workers until the application commits.
  return andThen(guest.run(options.id), (first) => (first ? checkSameInput(first, options) : insert()))
}
