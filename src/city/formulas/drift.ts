import { dirname } from "node:path"
import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { readDocument } from "../../base/document.ts"
import { type GcError, Refusal } from "../../base/errors.ts"
import { Key } from "../../base/keys.ts"
import { getBeads } from "../../engine/read/beads.ts"
import type { Store } from "../../engine/store.ts"
import { indexLayers, nameOfFile } from "../../formula/source/layers.ts"
import { type Place, placeOfBead } from "../config/city.ts"
import { formulaLayers } from "../config/formula-layers.ts"

export interface Drift {
  readonly formula: string
  /** The file that the same name means now, which a higher layer may have taken over. */
  readonly source: string
  readonly startedHash: string
  readonly currentHash: string
}

/** Compares the formula that a bead's run started from with the one on disk. */
export const driftOf = (place: Place | undefined, id: string): Effect.Effect<Drift, GcError, Store> =>
  Effect.gen(function* () {
    const [bead] = yield* getBeads([id])
    const [root] = yield* getBeads([bead!.runId ?? id])
    const { [Key.formulaName]: formula, [Key.formulaHash]: startedHash, [Key.formulaSource]: file } = root!.metadata
    if (!formula || !startedHash || !file) {
      return yield* new Refusal(
        "invalid_argument",
        `${id} was not made from a formula file: it has no ${Key.formulaHash}`,
      )
    }
    return yield* attempt(() => {
      const layers = place ? formulaLayers(placeOfBead(place.city, id)).layers : []
      const source = (layers.includes(dirname(file)) && indexLayers(layers).get(nameOfFile(file))) || file
      return { formula, source, startedHash, currentHash: readDocument(source).hash }
    })
  })
