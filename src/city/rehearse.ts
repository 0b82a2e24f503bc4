import type * as Effect from "effect/Effect"
import type { GcError } from "../base/errors.ts"
import { type Ledger, commit } from "../engine/ledger.ts"
import type { Draft } from "../engine/ledger/draft.ts"

/** `commit`, except that a dry run undoes the decision. So it meets every refusal that the real thing would. */
export const commitUnless = <A>(dryRun: boolean, decide: (draft: Draft) => A): Effect.Effect<A, GcError, Ledger> =>
  commit((draft) => {
    const [entries, agenda] = [draft.journal.length, draft.agenda.length]
    const result = decide(draft)
    if (dryRun) draft.rollBack(entries, agenda)
    return result
  })
