// One argument may be a bead's id or the title of a new bead. A mistyped id must never become a title.
import * as Effect from "effect/Effect"
import { type GcError, Refusal } from "../../base/errors.ts"
import { findBeads, listBeads } from "../../engine/read/beads.ts"
import type { Store } from "../../engine/store.ts"
import { LIVE } from "../beads/search.ts"
import type { City } from "../config/city.ts"

/** A prefix and a tail that is short or has a digit, as in `mc-4k2`. `fix-login` is not one. */
const ID_SHAPE = /^[a-z][a-z0-9]*-(?=[a-z0-9]{1,8}(\.\w+)*$)([a-z0-9]{1,4}(\.|$)|[a-z]*\d)/i
const SHORTEST_FRAGMENT = 3

/** True for a bead's id and false for text. */
export const namesBead = (city: City, word: string): Effect.Effect<boolean, GcError, Store> =>
  Effect.gen(function* () {
    const id = word.trim()
    if (/\s/.test(id)) return false
    if ((yield* findBeads([word])).size > 0) return true
    const refuse = (hint: string): Refusal =>
      new Refusal("not_found", `no bead has the id "${word}".${hint} To sling it as text, use --stdin.`)
    const [similar] =
      id.length < SHORTEST_FRAGMENT
        ? []
        : yield* listBeads({
            phases: LIVE,
            order: "oldest",
            limit: 1,
            idContains: id,
          })
    if (similar) return yield* refuse(` Did you mean "${similar.id}"?`)
    const hasOurPrefix = [city, ...city.rigs].some(({ prefix }) => id.startsWith(`${prefix}-`))
    return hasOurPrefix || ID_SHAPE.test(id) ? yield* refuse("") : false
  })
