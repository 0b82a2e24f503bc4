// The beads of a rig, or of the city itself, as Beads' JSONL, a page at a time.
import * as Effect from "effect/Effect"
import { attemptPromise } from "../../base/attempt.ts"
import type { GcError } from "../../base/errors.ts"
import { type Bead, isStatus } from "../../engine/bead.ts"
import { findBeads } from "../../engine/read/beads.ts"
import type { Store } from "../../engine/store.ts"
import { edgesByBead } from "../beads/json.ts"
import { readMemories } from "../beads/settings.ts"
import { belongsTo, type Workspace } from "../workspace.ts"
import { Databases } from "./databases.ts"
import { encodeBead, exportedStatus } from "./encode.ts"

const INFRA_TYPES = new Set(["agent", "rig", "role", "message"])
const BEADS_TYPES = new Set(
  "bug feature task epic chore decision message molecule gate spike story milestone event".split(" "),
)

export interface Selection {
  /** Wisps and templates too. */
  readonly all: boolean
  readonly includeInfra: boolean
  readonly includeMemories: boolean
}

export interface Exported {
  readonly beads: number
  readonly memories: number
  /** Those that Beads must be told of before it takes the file. */
  readonly customTypes: ReadonlyArray<string>
  readonly customStatuses: ReadonlyArray<string>
}

export const exportLedger = (
  { place, store }: Workspace,
  { all, includeInfra, includeMemories }: Selection,
  write: (text: string) => Effect.Effect<void, GcError>,
): Effect.Effect<Exported, GcError, Store | Databases> =>
  Effect.gen(function* () {
    const isWanted = ({ type, details }: Bead): boolean =>
      all || ((includeInfra || !INFRA_TYPES.has(type)) && !details.ephemeral && details.extra?.["is_template"] !== true)
    const [types, statuses] = [new Set<string>(), new Set<string>()]
    let count = 0
    const pages = (yield* Databases).beadIds(store)[Symbol.asyncIterator]()
    yield* Effect.gen(function* () {
      for (let page; !(page = yield* attemptPromise(() => pages.next())).done;) {
        const ids = page.value.filter((id) => belongsTo(place, id))
        const found = yield* findBeads(ids)
        const beads = ids.flatMap((id) => found.get(id) ?? []).filter(isWanted)
        const [needs, dependents] = [yield* edgesByBead("from", beads), yield* edgesByBead("to", beads)]
        for (const bead of beads) {
          types.add(bead.type)
          statuses.add(exportedStatus(bead))
        }
        count += beads.length
        yield* write(
          beads.map((bead) => `${encodeBead(bead, needs.get(bead.id)!, dependents.get(bead.id)!)}\n`).join(""),
        )
      }
    }).pipe(Effect.ensuring(Effect.promise(async () => pages.return?.())))
    const memories = all || includeMemories ? [...(yield* readMemories(place))] : []
    yield* write(memories.map(([key, value]) => `${JSON.stringify({ _type: "memory", key, value })}\n`).join(""))
    return {
      beads: count,
      memories: memories.length,
      customTypes: [...types].filter((type) => !BEADS_TYPES.has(type)).sort(),
      customStatuses: [...statuses].filter((status) => !isStatus(status)).sort(),
    }
  })
