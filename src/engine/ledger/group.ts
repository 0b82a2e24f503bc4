// One try at committing a group of decisions.
import type { Changes, Session } from "../store.ts"
import { seal } from "./changes.ts"
import { Draft, MISS } from "./draft.ts"
import { ERASED, type Memory, Wanted } from "./memory.ts"

export interface Decision {
  readonly actor: string
  readonly decide: (draft: Draft) => unknown
  /** What `decide` returned or threw in the latest try. It holds only if that try commits. */
  outcome?: { readonly value: unknown } | { readonly error: unknown }
}

export type Try =
  | { readonly committed: true; readonly changes: Changes | undefined }
  | { readonly committed: false; readonly touched: ReadonlyArray<string> }

/** A decision that has gone back to the store this often is walking a run, so it gets all of it. */
const ROUNDS_BEFORE_GREED = 16

const decideAll = async (
  draft: Draft,
  memory: Memory,
  session: Session,
  all: ReadonlyArray<Decision>,
): Promise<void> => {
  for (let round = 0, left = all; left.length > 0; round++) {
    if (round > 0) {
      const { wanted } = draft
      draft.wanted = new Wanted()
      await memory.load(session, wanted, round > ROUNDS_BEFORE_GREED)
    }
    left = left.filter((decision) => {
      const mark = draft.journal.length
      try {
        draft.actor = decision.actor
        decision.outcome = { value: decision.decide(draft) }
        return false
      } catch (error) {
        draft.rollBack(mark)
        decision.outcome = { error }
        return error === MISS
      }
    })
  }
}

const storedUnits = (draft: Draft): Array<string> =>
  [...draft.touched].filter((unit) => unit.nodes[0]?.stored).map((unit) => unit.id)

/** The revision that memory has for a unit, if it has the unit. */
export const knownRevision = (memory: Memory, unitId: string): number | undefined =>
  memory.units.get(unitId)?.nodes[0]?.stored?.rev

/**
 * Decides each stage's decisions after those of the stage before, and commits them together.
 * Refusals, and decisions that write nothing, are checked against the store too: they may rest on stale memory.
 */
export const tryGroup = async (
  memory: Memory,
  session: Session,
  now: number,
  stages: ReadonlyArray<ReadonlyArray<Decision>>,
): Promise<Try> => {
  memory.absent.clear()
  memory.lines.clear()
  const draft = new Draft(memory, now)
  let committed = false
  try {
    for (const stage of stages) await decideAll(draft, memory, session, stage)
    const touched = storedUnits(draft)
    if (draft.journal.length === 0) {
      const revisions = touched.length > 0 ? await session.revisions(touched) : undefined
      committed = touched.every((id) => revisions!.get(id) === knownRevision(memory, id))
      return committed ? { committed, changes: undefined } : { committed, touched }
    }
    const { changes, accept } = seal(draft, memory)
    committed = await session.commit(changes)
    if (!committed) return { committed, touched }
    accept()
    return { committed, changes }
  } catch (error) {
    if (error !== ERASED) throw error
    return { committed: false, touched: storedUnits(draft) }
  } finally {
    if (!committed) draft.rollBack(0)
  }
}
