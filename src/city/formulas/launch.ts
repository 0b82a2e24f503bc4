// Starting a formula in a place. `cook`, `sling` and `formula run` differ only in what they do around this.
import { dirname } from "node:path"
import { type Diagnostic, formatDiagnostic } from "../../base/diagnostic.ts"
import { InvalidInput, Refusal } from "../../base/errors.ts"
import type { Metadata } from "../../base/keys.ts"
import { type Bead, type StepBead, isClosed } from "../../engine/bead.ts"
import { convoyMembers, createConvoy } from "../../engine/beads/convoy.ts"
import { checkRoutes } from "../../engine/flow/route.ts"
import { liveWorkflows, startRun } from "../../engine/flow/runs.ts"
import type { Draft } from "../../engine/ledger/draft.ts"
import type { Route, RunSettings } from "../../engine/run.ts"
import { type Bundle, compilePlan, describeBundle } from "../../formula/index.ts"
import type { Plan, Vars } from "../../formula/plan.ts"
import { type Agent, type Roster, agentsByName, readRoster } from "../config/agents.ts"
import type { Place } from "../config/city.ts"
import { type LoadOptions, loadFormula } from "./load.ts"

export interface Request extends LoadOptions {
  /** A name or a path. */
  readonly formula: string
  readonly vars: Vars
  /** Who gets the steps that name nobody. */
  readonly agent?: Agent | undefined
  readonly roster?: Roster | undefined
  readonly keepGoing?: boolean | undefined
}

/** A formula that has been read, with all of the city's config that its run will need. */
export interface Prepared {
  readonly bundle: Bundle
  readonly vars: Vars
  readonly form: Plan["form"]
  readonly needsConvoy: boolean
  readonly usesIssue: boolean
  readonly settings: Omit<RunSettings, "vars">
  /** Remembers its results, since a decision may be made several times. */
  readonly compile: (injected: Vars) => Plan
  /** Grows as it is compiled. */
  readonly warnings: ReadonlySet<string>
}

export const routeTo = ({ address, isPool }: Agent): Route =>
  isPool ? { target: address } : { target: address, assignee: address }

const settingsOf = (place: Place, request: Request, layers: ReadonlyArray<string>): Prepared["settings"] => {
  const { city, rig } = place
  const agents = agentsByName(request.roster ?? readRoster(city), rig?.name)
  return {
    place: { dir: rig?.path ?? city.path, city: city.path, scriptRoots: layers.map((layer) => dirname(layer)) },
    routes: {
      fallback: request.agent && routeTo(request.agent),
      agents: Object.fromEntries(agents.map(([name, agent]) => [name, routeTo(agent)])),
    },
  }
}

export const prepare = (place: Place | undefined, home: string, request: Request): Prepared => {
  const { vars, strict, keepGoing } = request
  const { bundle, layers, rigVars, ...loaded } = loadFormula(place, request.formula, request)
  const { form, needsConvoy, usesIssue } = describeBundle(bundle, { ...rigVars, ...vars })
  const warnings = new Set(loaded.warnings.map(formatDiagnostic))
  const onWarning = (warning: Diagnostic): void => {
    if (strict) throw new InvalidInput([{ ...warning, severity: "error" }])
    warnings.add(formatDiagnostic(warning))
  }
  const settings: Prepared["settings"] = {
    ...(place ? settingsOf(place, request, layers) : { place: { dir: home } }),
    keepGoing,
  }
  const onLaterSteps = (steps: Plan["steps"]): void => checkRoutes(settings.routes, steps)
  const plans = new Map<string, Plan>()
  const compile = (injected: Vars): Plan => {
    const key = JSON.stringify(injected)
    if (!plans.has(key))
      plans.set(key, compilePlan(bundle, { vars, injected: { ...injected, ...rigVars }, onWarning, onLaterSteps }))
    return plans.get(key)!
  }
  return { bundle, vars, form, needsConvoy, usesIssue, settings, compile, warnings }
}

export interface Launch {
  /** For a caller that must know the root's id beforehand. */
  readonly id?: string | undefined
  /** The bead or convoy to work on. */
  readonly on?: Bead | undefined
  readonly title?: string | undefined
  readonly metadata?: Metadata | undefined
  /** Variables that beat the formula's defaults, and nothing else. */
  readonly injected?: Vars | undefined
  readonly closes?: RunSettings["closes"]
  /** Beads that must close before any step starts. */
  readonly after?: ReadonlyArray<string> | undefined
}

export const isConvoy = ({ type }: Bead): boolean => type === "convoy"

/** A convoy's members, or else the bead itself. */
export const workOf = (draft: Draft, bead: Bead): ReadonlyArray<Bead> =>
  isConvoy(bead) ? convoyMembers(draft, bead.id) : [bead]

/** The unfinished workflows that work on a bead, or on a convoy or any open member of it. */
export const workflowsOn = (draft: Draft, bead: Bead): ReadonlyArray<Bead> => {
  const beads = [bead, ...workOf(draft, bead).filter((member) => !isClosed(member))]
  return [...new Set(draft.each(beads, ({ id }) => liveWorkflows(draft, id)).flat())]
}

/** A workflow works on a convoy, so a lone bead gets one. A v1 formula knows only the bead. */
const inputOf = (draft: Draft, nextId: () => string, prepared: Prepared, on: Bead | undefined): Vars => {
  const { form, bundle, needsConvoy, usesIssue } = prepared
  if (on === undefined) {
    if (!needsConvoy) return {}
    const how = `Start it on a bead or convoy: gc sling AGENT BEAD --on ${bundle.name}`
    throw new Refusal("invalid_argument", `formula "${bundle.name}" requires a target convoy. ${how}`)
  }
  if (form !== "workflow") return { issue: on.id }
  const members = workOf(draft, on).map(({ id }) => id)
  if (usesIssue && members.length !== 1 && prepared.vars["issue"] === undefined) {
    const problem = `formula "${bundle.name}" uses {{issue}}, which means one bead, but ${on.id} tracks ${members.length}`
    throw new Refusal("invalid_argument", problem)
  }
  const title = `input convoy for ${on.id}`
  const convoy = isConvoy(on) ? on : createConvoy(draft, { id: nextId(), title, members, synthetic: true })
  return { convoy_id: convoy.id, ...(members.length === 1 && { issue: members[0]! }) }
}

/** Adds the run, and returns its root. */
export const launch = (draft: Draft, nextId: () => string, prepared: Prepared, options: Launch): StepBead => {
  const { on, title, metadata, closes } = options
  const id = options.id ?? nextId()
  const input = inputOf(draft, nextId, prepared, on)
  const plan = prepared.compile({ ...options.injected, ...input })
  return startRun(draft, {
    id,
    bundle: prepared.bundle,
    plan,
    settings: { ...prepared.settings, closes },
    title: title || undefined,
    priority: plan.root.priority ?? on?.priority,
    metadata,
    inputConvoy: input["convoy_id"],
    after: options.after,
  })
}
