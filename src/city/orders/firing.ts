// A firing of an order is a run of one step. So a worker claims it, another takes it over after a crash, and what is
// left of it is the order's history.
import { dirname, join } from "node:path"
import { Refusal } from "../../base/errors.ts"
import { Key, type Metadata } from "../../base/keys.ts"
import { isClosed, revise } from "../../engine/bead.ts"
import { idSource } from "../../engine/beads/create.ts"
import type { LedgerService } from "../../engine/ledger.ts"
import type { Draft } from "../../engine/ledger/draft.ts"
import type { ProcessesService } from "../../engine/processes.ts"
import { orderLabel, TRACKING_LABEL } from "../../engine/schedule/names.ts"
import { amendSchedule, findSchedule, scheduleId, type Spec } from "../../engine/schedule/record.ts"
import type { Handlers, StepContext } from "../../engine/worker/handler.ts"
import { type Bundle, bundleOf, compilePlan } from "../../formula/index.ts"
import type { Plan, Vars } from "../../formula/plan.ts"
import { findAgent, readRoster, rigOf } from "../config/agents.ts"
import { type City, readCity } from "../config/city.ts"
import { launch, prepare, type Prepared } from "../formulas/launch.ts"
import { slingFormula } from "../sling/decide.ts"
import type { SlingRequest } from "../sling/request.ts"
import { prefixOf } from "../workspace.ts"
import { type Catalog, findOrder } from "./catalog.ts"
import { orderActor, variableProblem } from "./environment.ts"
import type { Order, OrderAction } from "./order.ts"
import { runShell } from "./shell.ts"

export interface FiringInput {
  readonly order: string
  readonly vars?: Vars
  readonly event?: { readonly seq: number; readonly type: string; readonly subject?: string }
}

export interface Tools {
  readonly ledger: LedgerService
  readonly processes: ProcessesService
}

const TASK = "order"
const STEP = "dispatch"
const REASON_CHARS = 500

const PLAIN_SLING: Omit<SlingRequest, "target" | "subject" | "vars"> = {
  on: undefined,
  title: undefined,
  scopeKind: undefined,
  scopeRef: undefined,
  merge: undefined,
  noFormula: false,
  noConvoy: false,
  owned: false,
  reassign: false,
  force: false,
  keepGoing: false,
  strict: false,
  dryRun: false,
}

let tracking: { readonly bundle: Bundle; readonly plan: Plan } | undefined

const compileTracking = (): NonNullable<typeof tracking> => {
  const steps = [{ id: STEP, title: "Carry out the order", labels: [TRACKING_LABEL] }]
  const bundle = bundleOf({ formula: "order", requires: { formula_compiler: ">=2.0.0" }, steps })
  return { bundle, plan: compilePlan(bundle, {}) }
}

export const idOf = ({ scopedName }: Order): string => scheduleId("order", scopedName)

export const specOf = (city: City, { scopedName: name, trigger, overlap }: Order, paused: boolean): Spec => {
  const { bundle, plan } = (tracking ??= compileTracking())
  return {
    kind: "order",
    name,
    trigger: trigger.kind === "cron" || trigger.kind === "cooldown" ? trigger : { kind: "outside" },
    overlap,
    paused,
    run: {
      id: "",
      bundle,
      // Retention spares the latest runs of each name.
      plan: { ...plan, name: `order:${name}`, root: { ...plan.root, labels: [TRACKING_LABEL, orderLabel(name)] } },
      settings: { place: { dir: city.path, city: city.path }, handlers: { task: TASK, steps: "all" }, ephemeral: true },
      input: JSON.stringify({ order: name } satisfies FiringInput),
      title: `order:${name}`,
      priority: 1,
      metadata: { [Key.orderName]: name },
    },
  }
}

export const checkParams = ({ name, params, action }: Order, vars: Vars): void => {
  const missing = Object.keys(params).filter((param) => params[param] && !vars[param]?.trim())
  if (missing.length > 0)
    throw new Refusal("invalid_argument", `order "${name}" needs ${missing.map((key) => `--var ${key}=…`).join(" ")}`)
  for (const key of action.kind === "exec" ? Object.keys(vars) : []) {
    const problem = variableProblem(key)
    if (problem) throw new Refusal("invalid_argument", `${key} ${problem}`)
  }
}

/** What the action is told of this firing. A command gets each in capitals, after `GC_`. */
const factsOf = ({ input: { event }, vars }: StepContext<FiringInput>): Vars => ({
  scheduled_at: vars["scheduled_at"]!,
  ...(event && {
    event: JSON.stringify(event),
    event_seq: String(event.seq),
    event_type: event.type,
    event_subject: event.subject ?? "",
  }),
})

const note = (draft: Draft, runId: string, metadata: Metadata): void => {
  const root = draft.get(runId)
  draft.put(revise(root, { metadata: { ...root.metadata, ...metadata } }))
}

const execute = async (tools: Tools, city: City, order: Order, text: string, context: StepContext<FiringInput>) => {
  const { runId, signal, input } = context
  const { committer } = tools.ledger
  // A worker that died may have left the command running.
  const isRepeat = (await committer.store.beadsOfRuns([runId])).some(({ epoch }) => epoch > 1)
  if (isRepeat) await tools.processes.end([runId])
  const facts = Object.entries(factsOf(context)).map(([name, value]) => [`GC_${name.toUpperCase()}`, value] as const)
  const env = { ...input.vars, ...Object.fromEntries(facts), GC_IDEMPOTENCY_KEY: runId }
  const command = { text, env, timeoutMs: order.timeoutMs, tag: runId, signal }
  const { failure, kept } = await runShell(tools.processes, city, order, command)
  if (failure !== undefined) signal.throwIfAborted()
  await committer.submit(orderActor(order), (draft) => note(draft, runId, kept), runId)
  const said = (kept[Key.stderr]?.trim() || kept[Key.stdout]?.trim())?.slice(-REASON_CHARS)
  if (failure !== undefined) throw new Error(said ? `${failure}: ${said}` : failure)
}

const startFormula = async (
  { committer }: LedgerService,
  city: City,
  order: Order,
  { formula, pool }: Extract<OrderAction, { kind: "formula" }>,
  context: StepContext<FiringInput>,
): Promise<void> => {
  const { runId, input } = context
  const roster = readRoster(city)
  const agent = pool === undefined ? undefined : findAgent(roster, pool, order.rig?.name)
  const rig = (agent && rigOf(city, agent)) ?? city.rigs.find(({ name }) => name === order.rig?.name)
  const [vars, fallbacks] = [input.vars ?? {}, [join(dirname(dirname(order.source)), "formulas")]]
  const plain = prepare({ city, rig }, city.path, { formula, vars, agent, roster, fallbacks })
  const prepared: Prepared = {
    ...plain,
    compile(injected) {
      const { root, ...plan } = plain.compile({ ...injected, ...factsOf(context) })
      const metadata = { ...root.metadata, [Key.orderName]: order.scopedName, [Key.scheduleId]: idOf(order) }
      return { ...plan, root: { ...root, metadata, labels: [...root.labels, orderLabel(order.scopedName)] } }
    },
  }
  const ids = idSource(prefixOf({ city, rig }))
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
  await committer.submit(orderActor(order), start, runId)
}

/** What a queue worker needs in order to carry out firings. */
export const firingHandlers = (tools: Tools, catalogWith: (scopedName: string) => Catalog): Map<string, Handlers> => {
  const dispatch = async (given: StepContext): Promise<void> => {
    const context = given as StepContext<FiringInput>
    const catalog = catalogWith(context.input.order)
    const order = findOrder(catalog, context.input.order, undefined)
    checkParams(order, context.input.vars ?? {})
    await (order.action.kind === "exec"
      ? execute(tools, catalog.city, order, order.action.command, context)
      : startFormula(tools.ledger, readCity(catalog.city.path), order, order.action, context))
  }
  return new Map([[TASK, { steps: new Map([[STEP, dispatch]]), checks: new Map() }]])
}
