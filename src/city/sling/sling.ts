// Works out from the city's config who gets a sling and with which formula, then commits it.
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { type GcError, Refusal } from "../../base/errors.ts"
import { createBead, idSource } from "../../engine/beads/create.ts"
import type { Ledger } from "../../engine/ledger.ts"
import type { Processes } from "../../engine/processes.ts"
import { getBeads } from "../../engine/read/beads.ts"
import type { Store } from "../../engine/store.ts"
import { type Agent, type Roster, findAgent, readRoster, rigOf, suspensionOf } from "../config/agents.ts"
import { type Place, placeOfBead } from "../config/city.ts"
import { corePackPath } from "../config/packs.ts"
import { prepare } from "../formulas/launch.ts"
import { commitUnless } from "../rehearse.ts"
import { prefixOf } from "../workspace.ts"
import { slingBead, slingFormula } from "./decide.ts"
import { type SlingRequest, type Slung, contradictionIn } from "./request.ts"
import { namesBead } from "./subject.ts"

export interface SlingResult extends Slung {
  readonly target: string
  readonly method: string
  readonly formula: string | undefined
  readonly warnings: ReadonlyArray<string>
}

const invalid = (message: string): Refusal => new Refusal("invalid_argument", message)

/** `home` is the place of the bead, when there is one already. */
const chooseAgent = (roster: Roster, request: SlingRequest, here: Place, home: Place | undefined): Agent => {
  const defaults = home?.rig?.slingTargets ?? []
  const target = request.target ?? defaults[Math.floor(Math.random() * defaults.length)]
  if (target === undefined) {
    throw invalid("name an agent first. It can be left out only for a bead whose rig sets default_sling_targets.")
  }
  const agent = findAgent(roster, target, (home?.rig ?? here.rig)?.name)
  const rig = rigOf(here.city, agent)
  if (home && rig && rig !== home.rig && !request.force) {
    const owner = home.rig ? `rig ${home.rig.name}` : "the city"
    throw invalid(`cross-rig routing: the bead belongs to ${owner}, and ${agent.address} does not. --force allows it.`)
  }
  return agent
}

const methodOf = ({ subject, on }: SlingRequest, hasFormula: boolean, isBatch: boolean): string => {
  if (subject.kind === "formula") return "formula"
  if (!hasFormula) return isBatch ? "batch" : "bead"
  const attachment = on === undefined ? "default-on" : "on"
  return isBatch ? `batch-${attachment}` : `${attachment}-formula`
}

/** `store` is its address, for a `sling_query` that could not find it from this process's environment. */
export const sling = (
  here: Place,
  request: SlingRequest,
  actor: string,
  store?: string,
): Effect.Effect<SlingResult, GcError, Ledger | Store | Processes> =>
  Effect.gen(function* () {
    const { city } = here
    const { subject, vars } = request
    const contradiction = contradictionIn(request)
    if (contradiction) return yield* invalid(contradiction)

    const isBead = subject.kind === "word" && (yield* namesBead(city, subject.word))
    const [bead] = isBead ? yield* getBeads([subject.word]) : []
    const home = bead && placeOfBead(city, bead.id)
    const roster = yield* attempt(() => readRoster(city))
    const agent = yield* attempt(() => chooseAgent(roster, request, here, home))
    const place = { city, rig: rigOf(city, agent) ?? (home ?? here).rig }

    // A run's own beads need no formula around them.
    const fallback = request.noFormula || bead?.runId ? undefined : agent.defaultFormula
    const chosen = subject.kind === "formula" ? subject.formula : request.on
    const name = chosen ?? fallback
    if (name === undefined && (Object.keys(vars).length > 0 || request.scopeKind !== undefined)) {
      return yield* invalid("--var and --scope-kind are for a formula. Add --on or --formula.")
    }
    // A provider's default formula is there whether or not the city imports the core pack.
    const fallbacks = chosen === undefined ? [join(corePackPath(), "formulas")] : []
    const formula = yield* attempt(() =>
      name === undefined
        ? undefined
        : prepare(place, city.path, { ...request, formula: name, agent, roster, fallbacks }),
    )

    const ids = idSource(prefixOf(home ?? place))
    const queries = agent.slingQuery === undefined ? undefined : yield* Effect.promise(() => import("./query.ts"))
    const isQueried = yield* attempt(() => queries?.hasOwnQuery(roster, agent))
    let queried: Array<string> | undefined
    const slung = yield* commitUnless(request.dryRun, (draft): Slung => {
      queried = isQueried ? [] : undefined
      const context = { draft, nextId: ids(draft), request, agent, rig: place.rig, formula, queried }
      if (subject.kind === "formula") return slingFormula(context, formula!)
      if (bead) return slingBead(context, draft.get(bead.id), false)
      const text =
        subject.kind === "text" ? { title: subject.title, description: subject.description } : { title: subject.word }
      const created = createBead(draft, { ...text, id: context.nextId(), details: { createdBy: actor } })
      return { ...slingBead(context, created, true), created: created.title }
    })
    if (queries && queried && !request.dryRun) yield* queries.routeByQuery(roster, agent, queried, store)

    const suspension = request.force ? undefined : suspensionOf(city, agent)
    const notes = [...(slung.warnings ?? []), ...(suspension ? [`${suspension}, so the work will wait`] : [])]
    return {
      ...slung,
      target: agent.address,
      method: methodOf(request, formula !== undefined, slung.batch !== undefined),
      formula: formula?.bundle.name,
      warnings: [...(formula?.warnings ?? []), ...notes.map((note) => `warning: ${note}`)],
    }
  })
