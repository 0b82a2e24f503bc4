// A prelude is a hidden step of the library. It works out, from earlier outputs, the shape of the step that needs it.
import { type Json, parseJson } from "../../base/json.ts"
import { Key } from "../../base/keys.ts"
import type { Bead } from "../bead.ts"
import { isBlocking } from "../edge.ts"
import type { Draft } from "../ledger/draft.ts"

/** Its output. */
export interface Prelude {
  readonly skip?: true | undefined
  /** How long the step's gate waits, or till when. */
  readonly waitMs?: number | undefined
  readonly waitUntil?: number | undefined
  readonly items?: ReadonlyArray<Json> | undefined
}

export const isPrelude = (bead: Bead): boolean => bead.metadata[Key.preludeFor] !== undefined

export const readPrelude = (prelude: Bead | undefined): Prelude =>
  (parseJson(prelude?.metadata[Key.outputJson]) as Prelude | undefined) ?? {}

export const preludeOf = (draft: Draft, bead: Bead): Bead | undefined =>
  draft.getAll(draft.needs(bead.id).flatMap((edge) => (isBlocking(edge) ? edge.to : []))).find(isPrelude)
