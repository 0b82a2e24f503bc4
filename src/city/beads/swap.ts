import type * as Effect from "effect/Effect"
import type { GcError } from "../../base/errors.ts"
import { updateBead } from "../../engine/beads/update.ts"
import { commit, type Ledger } from "../../engine/ledger.ts"

export interface Swap {
  readonly id: string
  readonly key: string
  /** A key that is not set counts as empty. */
  readonly expected: string
  readonly next: string
  readonly session: string | undefined
}

export const swapMetadata = ({
  id,
  key,
  expected,
  next,
  session,
}: Swap): Effect.Effect<"swapped" | "already_next" | "conflict", GcError, Ledger> =>
  commit((draft) => {
    const { metadata } = draft.get(id)
    const present = Object.hasOwn(metadata, key) ? metadata[key] : ""
    if (present !== expected) return present === next ? "already_next" : "conflict"
    updateBead(draft, id, { setMetadata: { [key]: next } }, { session })
    return "swapped"
  })
