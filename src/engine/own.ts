// The engine's own records, such as limiters and schedules. Each is a hidden bead, and so has what a bead has:
// a revision that guards each change, a place in any commit, and an alarm.
import { nextSerial } from "../base/ids.ts"
import { type Bead, BLANK, isOwn, revise } from "./bead.ts"
import type { Draft } from "./ledger/draft.ts"
import type { StoreService } from "./store.ts"

export type OwnType = `gc:${string}`

/** A record whose type starts with this is deleted when its alarm rings. */
export const BRIEF = "gc:brief:"

export interface Own<State> {
  readonly id: string
  readonly state: State
  readonly alarm: number | null
}

export const ownOf = <State>({ id, notes, alarm }: Bead): Own<State> => ({
  id,
  state: JSON.parse(notes) as State,
  alarm,
})

export const findOwn = <State>(draft: Draft, id: string): Own<State> | undefined => {
  const bead = draft.find(id)
  return bead && ownOf(bead)
}

/** Makes or replaces a record. Its state must be plain data. */
export const putOwn = <State>(draft: Draft, type: OwnType, { id, state, alarm }: Own<State>): void => {
  const [bead, notes] = [draft.find(id), JSON.stringify(state)]
  if (bead) return void draft.put(revise(bead, { type, notes, alarm }))
  // A record may be erased and made again. Starting from the time, it never has a revision that it had before.
  const serial = nextSerial(draft.now)
  draft.insert(revise(BLANK, { id, type, title: type, rev: serial, serial, createdAt: draft.now, notes, alarm }))
}

export const readOwn = async <State>(store: StoreService, id: string): Promise<Own<State> | undefined> =>
  (await store.beads([id])).filter(isOwn).map((bead) => ownOf<State>(bead))[0]

export const listOwn = async <State>(store: StoreService, type: OwnType): Promise<Array<Own<State>>> =>
  (await store.scan({ phases: ["own"], routes: [type], order: "priority" })).map((bead) => ownOf(bead))
