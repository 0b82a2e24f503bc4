// Wisps: short-lived beads and molecules, which lists leave out and which are deleted when they have served.
import * as Effect from "effect/Effect"
import { type GcError, Refusal } from "../../base/errors.ts"
import { Key } from "../../base/keys.ts"
import { type Bead, isClosed } from "../../engine/bead.ts"
import { isGuarded } from "../../engine/beads/authority.ts"
import { addBead, idSource } from "../../engine/beads/create.ts"
import { deleteBeads } from "../../engine/beads/delete.ts"
import type { Ledger } from "../../engine/ledger.ts"
import type { Draft } from "../../engine/ledger/draft.ts"
import { listBeads } from "../../engine/read/beads.ts"
import { batchesOf } from "../../engine/retention/sweep.ts"
import type { Store } from "../../engine/store.ts"
import type { Place } from "../config/city.ts"
import { launch, type Prepared } from "../formulas/launch.ts"
import { commitUnless } from "../rehearse.ts"
import { prefixOf } from "../workspace.ts"
import { INFRASTRUCTURE, LIVE, scopeOf } from "./search.ts"
import type { Write } from "./write.ts"

/** Gives its beads, the root first. A root alone is a plain bead: its agent reads the steps from the formula. */
export const pourWisp = (
  place: Place | undefined,
  prepared: Prepared,
  { rootOnly, dryRun }: { readonly rootOnly: boolean; readonly dryRun: boolean },
): Write<ReadonlyArray<Bead>> => {
  const ids = idSource(`${prefixOf(place)}-wisp`)
  const ephemeral = { ...prepared, settings: { ...prepared.settings, ephemeral: true } }
  return commitUnless(dryRun, (draft): ReadonlyArray<Bead> => {
    if (!rootOnly && prepared.form !== "wisp") return draft.beadsOfRun(launch(draft, ids(draft), ephemeral, {}).id)
    const { name, root } = prepared.compile({})
    const { title, description, priority } = root
    const fields = { title, description, priority, type: "molecule", metadata: { [Key.formulaName]: name } }
    return [addBead(draft, { ...fields, id: ids(draft)(), details: { ephemeral: true, createdBy: draft.actor } })]
  })
}

/** Ephemeral workflows are left to retention: they are the history of orders. */
const isWisp = (bead: Bead): boolean =>
  bead.details.ephemeral === true && (bead.runId ?? bead.id) === bead.id && !isGuarded(bead)

export const listWisps = (
  place: Place | undefined,
  among: "live" | "closed" | "all",
): Effect.Effect<Array<Bead>, GcError, Store> =>
  listBeads({
    phases: [...(among === "closed" ? [] : LIVE), ...(among === "live" ? [] : (["wisps", "ephemeral"] as const))],
    prefixes: scopeOf(place).prefixes,
    order: "oldest",
    where: isWisp,
  })

export interface Sweep {
  readonly among: "live" | "closed" | "all"
  /** How long since anything in it last changed. */
  readonly ageMs: number
  readonly excludeTypes?: ReadonlyArray<string> | undefined
  readonly dryRun: boolean
}

/** Unread mail and the like are open for as long as they are needed. */
const isSpent = (draft: Draft, head: Bead, { among, ageMs, excludeTypes = [] }: Sweep): boolean => {
  if (!isWisp(head) || excludeTypes.includes(head.type) || head.status === "pinned") return false
  if (!isClosed(head) && (among === "closed" || INFRASTRUCTURE.includes(head.type))) return false
  const beads = head.runId === null ? [head] : draft.beadsOfRun(head.id)
  return ageMs === 0 || beads.every(({ updatedAt }) => updatedAt <= draft.now - ageMs)
}

/** False for one that a run still needs. */
const canDelete = (draft: Draft, id: string): boolean => {
  const [entries, agenda] = [draft.journal.length, draft.agenda.length]
  try {
    deleteBeads(draft, [id])
    return true
  } catch (error) {
    if (!(error instanceof Refusal)) throw error
    return false
  } finally {
    draft.rollBack(entries, agenda)
  }
}

/** Deletes wisps a batch at a time, judging each in the commit that deletes it. Gives their ids. */
export const sweepWisps = (
  place: Place | undefined,
  sweep: Sweep,
): Effect.Effect<Array<string>, GcError, Store | Ledger> =>
  Effect.gen(function* () {
    const gone = yield* Effect.forEach(batchesOf(yield* listWisps(place, sweep.among)), (ids) =>
      commitUnless(sweep.dryRun, (draft) => {
        const heads = draft.findAll(ids).filter((head) => head !== undefined)
        draft.each(["needs", "dependents"] as const, (side) => draft.each(heads, ({ id }) => draft[side](id)))
        const spent = draft.each(heads, (head) => (isSpent(draft, head, sweep) ? [head.id] : [])).flat()
        // All at once, since freeing one that was already deleted would bring it back.
        const free = spent.filter((id) => canDelete(draft, id))
        deleteBeads(draft, free)
        return free
      }),
    )
    return gone.flat()
  })
