// Molecules that waited at a gate, and that somebody could now take up again.
import * as Effect from "effect/Effect"
import type { GcError } from "../../base/errors.ts"
import { type Bead, isClosed } from "../../engine/bead.ts"
import { findBeads, listBeads } from "../../engine/read/beads.ts"
import type { Store } from "../../engine/store.ts"
import type { Place } from "../config/city.ts"
import { belongsTo } from "../workspace.ts"
import { type BeadJson, beadsJson, fullJson } from "./json.ts"
import { positionJson, readMolecule } from "./molecules.ts"
import { LIVE } from "./search.ts"

export interface GatedJson {
  readonly molecule_id: string
  readonly molecule_title: string
  readonly closed_gate: BeadJson
  readonly ready_step: BeadJson
}

const blockersOf = ({ dependencies = [] }: BeadJson): Array<string> =>
  dependencies.flatMap(({ type, depends_on_id }) => (type === "blocks" ? depends_on_id : []))

/** It starts from unblocked beads, since closed gates pile up with history. */
export const gatedMolecules = (place: Place | undefined): Effect.Effect<Array<GatedJson>, GcError, Store> =>
  Effect.gen(function* () {
    const where = (bead: Bead): boolean => bead.status === "open" && bead.blockers === 0 && belongsTo(place, bead.id)
    const free = yield* listBeads({ phases: LIVE, order: "oldest", where })
    const steps = yield* beadsJson(free)
    const blockers = yield* findBeads([...new Set(steps.flatMap(blockersOf))])
    const found = new Map<string, GatedJson>()
    for (const [at, step] of steps.entries()) {
      const gate = blockersOf(step)
        .map((id) => blockers.get(id))
        .find((bead) => bead?.type === "gate" && isClosed(bead))
      const id = free[at]!.runId ?? step.parent
      if (!gate || !id || found.has(id)) continue
      const { molecule_id, molecule_title, current_step, steps: all } = positionJson(yield* readMolecule(id))
      if (current_step || !all.some(({ issue, status }) => issue.id === step.id && status === "ready")) continue
      found.set(id, { molecule_id, molecule_title, closed_gate: fullJson(gate), ready_step: step })
    }
    return [...found.values()]
  })
