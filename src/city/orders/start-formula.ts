// Carrying out a firing of a `formula` order.
import { Key } from "../../base/keys.ts"
import { isClosed } from "../../engine/bead.ts"
import { idSource } from "../../engine/beads/create.ts"
import type { LedgerService } from "../../engine/ledger.ts"
import type { Draft } from "../../engine/ledger/draft.ts"
import { orderLabel } from "../../engine/schedule/names.ts"
import { amendSchedule, findSchedule } from "../../engine/schedule/record.ts"
import type { StepContext } from "../../engine/worker/handler.ts"
import { readRoster } from "../config/agents.ts"
import type { City } from "../config/city.ts"
import { launch, prepare, type Prepared } from "../formulas/launch.ts"
import { slingFormula } from "../sling/decide.ts"
import { PLAIN_SLING, type SlingRequest } from "../sling/request.ts"
import { prefixOf } from "../workspace.ts"
import { actorOf, chainMetadata } from "./chain.ts"
import { chainOf, factsOf, type FiringInput, note } from "./firing.ts"
import { type FormulaAction, locateFormula } from "./formula.ts"
import type { Order } from "./order.ts"
import { idOf } from "./schedule.ts"

export const startFormula = async (
  { committer }: LedgerService,
  city: City,
  order: Order,
  action: FormulaAction,
  context: StepContext<FiringInput>,
): Promise<void> => {
  const { runId, input } = context
  const { place, wanted } = locateFormula(city, readRoster(city), order, action)
  const [{ formula, pool }, { agent }, { rig }] = [action, wanted, place]
  const [vars, chain] = [input.vars ?? {}, chainOf(input)]
  const plain = prepare(place, city.path, { ...wanted, vars })
  const prepared: Prepared = {
    ...plain,
    compile(injected) {
      const { root, ...plan } = plain.compile({ ...injected, ...factsOf(context) })
      const metadata = {
        ...root.metadata,
        ...chainMetadata(chain),
        [Key.orderName]: order.scopedName,
        [Key.scheduleId]: idOf(order),
      }
      return { ...plan, root: { ...root, metadata, labels: [...root.labels, orderLabel(order.scopedName)] } }
    },
  }
  const ids = idSource(prefixOf(place))
  const request: SlingRequest = { ...PLAIN_SLING, target: pool, subject: { kind: "formula", formula }, vars }
  const start = (draft: Draft): void => {
    const firing = draft.get(runId)
    // The note is in the commit that starts the formula, so a second delivery finds it.
    if (isClosed(firing) || firing.metadata[Key.orderWork] !== undefined) return
    const nextId = ids(draft)
    const id = agent
      ? slingFormula({ draft, nextId, request, agent, rig, formula: prepared }, prepared).beadId
      : launch(draft, nextId, prepared, {}).id
    note(draft, runId, { [Key.orderWork]: id, ...(agent && { [Key.executionRoutedTo]: agent.address }) })
    const schedule = findSchedule(draft, idOf(order))
    if (schedule && !schedule.overlap) amendSchedule(draft, idOf(order), { live: [...schedule.live, id] })
  }
  await committer.submit(actorOf(chain), start, runId)
}
