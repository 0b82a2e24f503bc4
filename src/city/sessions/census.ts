// The one record that lists a city's open sessions. Whoever makes or starts one must have seen its latest version,
// which is what keeps names unique and pools within their limits, on any number of machines.
import type { Draft } from "../../engine/ledger/draft.ts"
import { findOwn, putOwn } from "../../engine/own.ts"
import type { RuntimeChoice, Session as Process } from "../runtime/service.ts"
import { type Holding, holdOn } from "../usage/holds.ts"
import type { Trouble } from "./trouble.ts"

export const CENSUS = "gc:census"

/** By provider: when its quota is expected back. */
export type Outages = Readonly<Record<string, number>>

export interface Census extends Holding {
  readonly outages?: Outages | undefined
  /** Counts the sessions that were made or started. */
  readonly version: number
  readonly ids: ReadonlyArray<string>
  /** By agent. */
  readonly troubles: Readonly<Record<string, Trouble>>
  /** By agent: when a session that is kept running last left with nothing done. */
  readonly leftAt: Readonly<Record<string, number>>
  /** The agents whose last start worked. */
  readonly proven: ReadonlyArray<string>
  /** Processes that were given up while their machine was away. It stops them when it is back. */
  readonly strays: ReadonlyArray<Process & { readonly host: string; readonly runtime: RuntimeChoice }>
}

export const NO_CENSUS: Census = { version: 0, ids: [], troubles: {}, leftAt: {}, proven: [], strays: [] }

export const censusOf = (draft: Draft): Census => findOwn<Census>(draft, CENSUS)?.state ?? NO_CENSUS

export const changeCensus = (draft: Draft, change: (census: Census) => Partial<Census>): void => {
  const census = censusOf(draft)
  putOwn(draft, CENSUS, { id: CENSUS, state: { ...census, ...change(census) }, alarm: null })
}

/** False if someone else has made or started a session since this version was read. */
export const takeTurn = (draft: Draft, seen: number): boolean => {
  if (censusOf(draft).version !== seen) return false
  changeCensus(draft, () => ({ version: seen + 1 }))
  return true
}

/** A run that a person has paused stays so when the budget that also holds it is raised. */
export const keepPaused = (draft: Draft, runId: string): void => {
  const { holds = [] } = censusOf(draft)
  const hold = holdOn({ holds }, { run: runId }, draft.now)
  if (hold?.paused)
    changeCensus(draft, () => ({ holds: holds.map((one) => (one === hold ? { ...one, paused: false } : one)) }))
}

export const troubleOf = ({ troubles }: Census, agent: string): Trouble | undefined =>
  Object.hasOwn(troubles, agent) ? troubles[agent] : undefined

export const setTrouble = (draft: Draft, agent: string, trouble: Trouble | undefined): void => {
  if (!trouble && !troubleOf(censusOf(draft), agent)) return
  changeCensus(draft, ({ troubles }) => {
    const others = Object.entries(troubles).filter(([name]) => name !== agent)
    return { troubles: Object.fromEntries(trouble ? [...others, [agent, trouble]] : others) }
  })
}
