// Gates, as `gc bd gate` sees them.
import * as Effect from "effect/Effect"
import { type GcError, Refusal } from "../../base/errors.ts"
import { Key } from "../../base/keys.ts"
import { type Bead, isClosed } from "../../engine/bead.ts"
import { updateBead } from "../../engine/beads/update.ts"
import { ring } from "../../engine/flow/alarm.ts"
import { commit, type Ledger } from "../../engine/ledger.ts"
import { listBeads } from "../../engine/read/beads.ts"
import type { Store } from "../../engine/store.ts"
import type { Place } from "../config/city.ts"
import { belongsTo } from "../workspace.ts"
import { LIVE } from "./search.ts"

export interface GateQuery {
  /** `gh` stands for `gh:run` and `gh:pr` too. */
  readonly type: string | undefined
  readonly all?: boolean | undefined
  readonly limit?: number | undefined
}

const isOfType = ({ step }: Bead, type = "all"): boolean =>
  type === "all" || (step?.action.kind === "gate" && `${step.action.type}:`.startsWith(`${type}:`))

export const listGates = (
  place: Place | undefined,
  { type, all, limit }: GateQuery,
): Effect.Effect<Array<Bead>, GcError, Store> =>
  listBeads({
    phases: all ? undefined : LIVE,
    types: ["gate"],
    order: "oldest",
    limit: limit || undefined,
    where: (bead) => isOfType(bead, type) && belongsTo(place, bead.id),
  })

export const resolveGate = (
  id: string,
  reason: string | undefined,
  session: string | undefined,
): Effect.Effect<Bead, GcError, Ledger> =>
  commit((draft) => {
    const bead = draft.get(id)
    if (bead.type !== "gate") throw new Refusal("invalid_argument", `${id} is a ${bead.type}, not a gate.`)
    if (isClosed(bead) && (bead.metadata[Key.outcome] ?? "pass") !== "pass")
      throw new Refusal("conflict", `${id} has closed already, with the outcome ${bead.metadata[Key.outcome]}.`)
    if (isClosed(bead)) return bead
    const details = reason === undefined ? undefined : { closeReason: reason }
    return updateBead(draft, id, { status: "closed", setMetadata: { [Key.outcome]: "pass" }, details }, { session })
  })

const PER_COMMIT = 256

/** Does what a worker would for the gates whose time has come. Gives how many it looked at, and those that it ended. */
export const checkGates = (
  place: Place | undefined,
  type: string | undefined,
): Effect.Effect<{ readonly checked: number; readonly ended: ReadonlyArray<Bead> }, GcError, Store | Ledger> =>
  Effect.gen(function* () {
    const gates = yield* listGates(place, { type })
    const due = gates.filter(({ alarm }) => alarm !== null && alarm <= Date.now()).map(({ id }) => id)
    const ended: Array<Bead> = []
    for (let at = 0; at < due.length; at += PER_COMMIT) {
      const ids = due.slice(at, at + PER_COMMIT)
      const rung = yield* commit((draft) => {
        draft.each(draft.getAll(ids), ({ id }) => draft.dependents(id))
        return draft.getAll(ids.filter((id) => ring(draft, id)))
      })
      ended.push(...rung)
    }
    return { checked: gates.length, ended }
  })
