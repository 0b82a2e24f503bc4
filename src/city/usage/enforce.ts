// Bringing the census's holds into line with usage. A run that is held is paused, so neither agents nor workers take its steps.
import * as Effect from "effect/Effect"
import type { GcError } from "../../base/errors.ts"
import { sha256 } from "../../base/ids.ts"
import { Key } from "../../base/keys.ts"
import { isClosed, isControl } from "../../engine/bead.ts"
import { pauseRun } from "../../engine/flow/runs.ts"
import { commit } from "../../engine/ledger.ts"
import type { Draft } from "../../engine/ledger/draft.ts"
import { ownOf } from "../../engine/own.ts"
import { withStore } from "../../engine/read/beads.ts"
import { accountOf, type Tally, type Totals } from "../../engine/usage.ts"
import { alert } from "../sessions/alert.ts"
import { censusOf, changeCensus } from "../sessions/census.ts"
import type { Services, Stage } from "../sessions/stage.ts"
import { type Budgets, holdsFor } from "./budgets.ts"
import type { Hold } from "./holds.ts"

const keyOf = ({ why, until }: Hold): string => `${why} ${until}`
const keysOf = (holds: ReadonlyArray<Hold>): string => holds.map(keyOf).toSorted().join()
const runsOf = (holds: ReadonlyArray<Hold>): Array<string> =>
  holds.flatMap(({ scope, name }) => (scope === "run" ? name : []))

const openRuns = (ids: ReadonlyArray<string>) =>
  withStore(async (store) => {
    const found = ids.length > 0 ? await store.beads([...new Set([...ids, ...ids.map(accountOf)])]) : []
    const beads = new Map(found.map((bead) => [bead.id, bead]))
    const isOpen = (id: string): boolean => beads.get(id)?.runId === id && !isClosed(beads.get(id)!)
    const tallyOf = (id: string): Tally =>
      beads.has(accountOf(id)) ? ownOf<Tally>(beads.get(accountOf(id))!).state : []
    return new Map(ids.filter(isOpen).map((id) => [id, tallyOf(id)]))
  })

const impose = (draft: Draft, hold: Hold, before: ReadonlyArray<Hold>): Hold => {
  draft.emit("budget.reached", { id: hold.name, runId: null }, { scope: hold.scope }, { message: hold.why })
  if (hold.scope !== "run") return hold
  const open = draft.beadsOfRun(hold.name).filter((bead) => !isClosed(bead) && !isControl(bead))
  const agents = [...new Set(open.flatMap(({ metadata }) => metadata[Key.routedTo] ?? []))]
  const wasPaused = before.some(({ name, paused }) => name === hold.name && paused)
  return { ...hold, agents, paused: pauseRun(draft, hold.name, true) || wasPaused }
}

const replace = (draft: Draft, wanted: ReadonlyArray<Hold>, before: ReadonlyArray<Hold>): void => {
  for (const { scope, name, paused } of before) {
    if (wanted.some((hold) => hold.scope === scope && hold.name === name)) continue
    draft.emit("budget.released", { id: name, runId: null }, { scope })
    if (paused && draft.find(name)) pauseRun(draft, name, false)
  }
  const holds = wanted.map((hold) => before.find((old) => keyOf(old) === keyOf(hold)) ?? impose(draft, hold, before))
  changeCensus(draft, () => ({ holds }))
}

const tell = (stage: Stage, hold: Hold) => {
  const advice =
    hold.scope === "run"
      ? `The run is paused. Raise the budget to resume it, or let it go past the budget with: gc run resume ${hold.name}`
      : "No work is handed out until the budget is raised, or until midnight UTC."
  const body = `${advice}\nWork under way goes on. To see what was used: gc costs`
  return Effect.zipRight(
    alert(stage, `budget:${sha256(keyOf(hold)).slice(0, 16)}`, hold.why, body),
    commit((draft) =>
      changeCensus(draft, ({ holds = [] }) => ({
        holds: holds.map((one) => (keyOf(one) === keyOf(hold) ? { ...one, told: true } : one)),
      })),
    ),
  )
}

/** Considers the runs that are held, and `suspects`. True if it has changed the holds. */
export const enforce = (
  stage: Stage,
  { budgets, totals, suspects }: { budgets: Budgets; totals: Totals; suspects: ReadonlyArray<string> },
  holds: ReadonlyArray<Hold>,
  now: number,
): Effect.Effect<boolean, GcError, Services> =>
  Effect.gen(function* () {
    const wanted = holdsFor(budgets, totals, yield* openRuns([...runsOf(holds), ...suspects]), now)
    if (keysOf(wanted) === keysOf(holds)) {
      for (const hold of holds) if (!hold.told) yield* tell(stage, hold)
      return false
    }
    yield* commit((draft) => replace(draft, wanted, censusOf(draft).holds ?? []))
    return true
  })
