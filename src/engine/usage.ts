// What models have been used for, added up as it is recorded, so that no question about it has to read history.
// Tokens are kept by model and priced when they are read: a price that comes later covers what went before.
import type { Bead } from "./bead.ts"
import { familyOf } from "./ledger/changes.ts"
import type { Draft } from "./ledger/draft.ts"
import { BRIEF, findOwn, putOwn } from "./own.ts"

/** No token is in two of these. */
export interface Tokens {
  readonly input: number
  readonly output: number
  readonly cacheRead: number
  readonly cacheCreation: number
}

export const TOKEN_KINDS = ["input", "output", "cacheRead", "cacheCreation"] as const

/** With `usd`, whoever reported it also said what it cost. */
export interface Use extends Tokens {
  readonly provider: string
  readonly model: string
  readonly calls: number
  readonly usd?: number | undefined
}

/** One line for each model. */
export type Tally = ReadonlyArray<Use>
export type Tallies = ReadonlyArray<readonly [name: string, Tally]>

export interface Fact {
  readonly use: Use
  readonly at: number
  /** The bead that was being worked on. */
  readonly bead: Bead | undefined
  /** Empty for a handler. */
  readonly agent: string
  readonly session?: { readonly id: string; readonly name: string } | undefined
  /** The provider's id of the call. */
  readonly request?: string | undefined
}

/** The empty name is for what had no formula, or no agent. */
export interface Totals {
  readonly version: number
  readonly formulas: Tallies
  readonly agents: Tallies
  /** By agent, on the latest day that had any. */
  readonly day: number
  readonly daily: Tallies
  /** The accounts that were used last, oldest first, and what belongs to none. */
  readonly recent: ReadonlyArray<string>
  readonly loose: Tally
}

export const TOTALS = "gc:usage"
export const USAGE_RECORDED = "usage.recorded"
export const NO_TOTALS: Totals = { version: 0, formulas: [], agents: [], day: 0, daily: [], recent: [], loose: [] }
export const DAY_MS = 86_400_000
const [RECENT, ACCOUNT_MS] = [100, 90 * DAY_MS]

/** In UTC, so that every process agrees. */
export const dayAt = (time: number): number => Math.floor(time / DAY_MS)

/** The record that holds the tally of an outermost run, or of a bead outside any. */
export const accountOf = (id: string): string => `${TOTALS}:${id}`

const plus = (tally: Tally, use: Use): Tally => {
  const old = tally.find(
    ({ provider, model, usd }) =>
      provider === use.provider && model === use.model && (usd === undefined) === (use.usd === undefined),
  )
  if (!old) return [...tally, use]
  const sum = { ...old, calls: old.calls + use.calls, usd: use.usd === undefined ? undefined : old.usd! + use.usd }
  for (const kind of TOKEN_KINDS) sum[kind] += use[kind]
  return tally.map((line) => (line === old ? sum : line))
}

const plusAt = (tallies: Tallies, name: string, use: Use): Tallies => {
  const byName = new Map(tallies)
  return [...byName.set(name, plus(byName.get(name) ?? [], use))]
}

/** It is for the caller to record each fact once. */
export const recordUsage = (draft: Draft, facts: ReadonlyArray<Fact>): void => {
  if (facts.length === 0) return
  let totals = findOwn<Totals>(draft, TOTALS)?.state ?? NO_TOTALS
  for (const { use, at, bead, agent, session, request } of facts) {
    const account = bead && familyOf(bead)
    const formula = bead?.runId ? draft.run(bead.runId).formula : ""
    if (account) {
      const id = accountOf(account)
      const state = plus(findOwn<Tally>(draft, id)?.state ?? [], use)
      putOwn(draft, `${BRIEF}usage`, { id, state, alarm: draft.now + ACCOUNT_MS })
    }
    const day = dayAt(Math.min(at, draft.now))
    totals = {
      version: totals.version + 1,
      formulas: plusAt(totals.formulas, formula, use),
      agents: plusAt(totals.agents, agent, use),
      day: Math.max(day, totals.day),
      daily: day < totals.day ? totals.daily : plusAt(day === totals.day ? totals.daily : [], agent, use),
      recent: account ? [...totals.recent.filter((id) => id !== account), account].slice(-RECENT) : totals.recent,
      loose: account ? totals.loose : plus(totals.loose, use),
    }
    const payload = { ...use, at, account, formula, agent, worker: session?.name, request }
    draft.emit(USAGE_RECORDED, bead ?? { id: "", runId: null }, payload, session && { session_id: session.id })
  }
  putOwn(draft, TOTALS, { id: TOTALS, state: totals, alarm: null })
}
