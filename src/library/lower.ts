// Turns one of the builder's steps into the steps of a formula, and the functions that do them.
import { Refusal } from "../base/errors.ts"
import { Key } from "../base/keys.ts"
import { BAD_PAYLOAD } from "../engine/control/gate.ts"
import type { Prelude } from "../engine/control/prelude.ts"
import { type CheckContext, type CheckVerdict, HardFailure, type StepContext } from "../engine/worker/handler.ts"
import { briefOf } from "./agent.ts"
import { preludeIdOf, type Runnable } from "./definition.ts"
import { type Duration, millisIn, timeOf } from "./duration.ts"
import { type KeyedLimit, limitsIn } from "./limits.ts"
import { checkOptions } from "./options.ts"
import { validate } from "./schema.ts"
import { newRun } from "./start.ts"
import type { AgentOptions, GateOptions, Known, MapOptions, Placement } from "./steps.ts"

type Handler = (context: StepContext) => unknown
type AnyGate = Partial<Extract<GateOptions, { type: "signal" | "human" }>>

export interface AnyStep {
  readonly kind: "step" | "agent" | "sleep" | "map" | "mapChild" | "child" | "finally"
  readonly id: string
  readonly options: Placement & MapOptions & Partial<AgentOptions>
  /** For a child, it gives the input. */
  readonly handler: Handler
  readonly items?: ((context: Known) => unknown) | undefined
  /** For an agent, it gives the task. */
  readonly describe?: ((context: Known) => unknown) | undefined
  readonly child?: Runnable | undefined
  readonly check?: {
    readonly options: { readonly maxAttempts: number }
    readonly judge: (context: CheckContext) => CheckVerdict | Promise<CheckVerdict>
  }
}

export interface Lowered {
  readonly documents: ReadonlyArray<Record<string, unknown>>
  readonly handlers: ReadonlyArray<readonly [id: string, handler: Handler, timeoutMs?: number | undefined]>
  /** By what stands for its key in the formula. */
  readonly limits: ReadonlyArray<readonly [token: string, limit: KeyedLimit]>
}

const PLACEMENT = ["needs", "when", "if", "gate", "priority", "title"]
const ATTEMPTS = ["retry", "timeout", "concurrency", "rate"]
const OPTIONS: Readonly<Record<AnyStep["kind"], ReadonlyArray<string>>> = {
  step: [...PLACEMENT, ...ATTEMPTS],
  finally: [...PLACEMENT, ...ATTEMPTS],
  map: [...PLACEMENT, ...ATTEMPTS],
  agent: [...PLACEMENT, "agent", "output", "maxAttempts"],
  sleep: PLACEMENT,
  child: PLACEMENT,
  mapChild: [...PLACEMENT, "concurrency"],
}

const text = (duration: Duration | undefined): string | undefined =>
  typeof duration === "number" ? `${duration}ms` : duration

const defined = (table: Record<string, unknown>): Record<string, unknown> => {
  for (const key in table) if (table[key] === undefined) delete table[key]
  return table
}

export const gateOf = ({ options }: AnyStep): AnyGate | undefined => options.gate as AnyGate | undefined

const checkStep = (step: AnyStep): void => {
  const { kind, id, options, check } = step
  const gate = gateOf(step)
  const refuse = (problem: string): Refusal => new Refusal("invalid_argument", `Step "${id}": ${problem}.`)
  checkOptions(`Step "${id}"`, options, OPTIONS[kind])
  checkOptions(`The retry of step "${id}"`, options.retry, ["maxAttempts", "backoff", "maxBackoff", "onExhausted"])
  checkOptions(`The check of step "${id}"`, check?.options, ["maxAttempts"])
  checkOptions(`The gate of step "${id}"`, gate, ["type", "id", "timeout", "onTimeout", "payload"])
  if (options.if !== undefined && typeof options.if !== "function") throw refuse("if must be a function")
  if (gate && !["timer", "signal", "human"].includes(gate.type!)) throw refuse('a gate is "timer", "signal" or "human"')
  if (gate && gate.timeout === undefined && (options.gate!.type === "timer" || gate.onTimeout))
    throw refuse("its gate needs a timeout")
  if (kind === "agent" && (typeof options.agent !== "string" || options.agent.trim() === ""))
    throw refuse('it needs the name of an agent, as in { agent: "reviewer" }')
  if (kind === "agent" && gate?.payload) throw refuse("an agent is not given its gate's payload")
  const { concurrency: width } = options
  if (kind === "mapChild" && typeof width === "object")
    throw refuse("give the child workflow that limit, or a number here")
  if (step.items && typeof width === "number" && !(Number.isSafeInteger(width) && width >= 1))
    throw refuse("concurrency must be a whole number from 1")
}

const preludeOf = (step: AnyStep): Handler | undefined => {
  const { id, items, options } = step
  const wait = options.gate?.timeout
  if (!options.if && !items && !step.describe && typeof wait !== "function") return undefined
  return async (context): Promise<Prelude> => {
    if (options.if && !(await options.if(context))) return { skip: true }
    const time = typeof wait === "function" ? await wait(context) : undefined
    const what = `The wait of step "${id}"`
    const list = await items?.(context)
    if (items && !Array.isArray(list)) throw new Error(`The items of step "${id}" must be an array.`)
    return {
      waitUntil: time instanceof Date ? timeOf(what, time) : undefined,
      waitMs: typeof wait !== "function" || time instanceof Date ? undefined : millisIn(what, time!, -Infinity),
      items: list as Prelude["items"],
      brief: step.describe && briefOf(step, await step.describe(context)),
    }
  }
}

const handlerOf = (step: AnyStep): Handler => {
  const { id, handler, child } = step
  const schema = gateOf(step)?.payload
  const work: Handler = child ? async (context) => newRun(child, await handler(context), {}) : handler
  if (!schema) return work
  return async (context) => {
    if (context.gate.timedOut) return work(context)
    const checking = async (): Promise<unknown> =>
      validate(`The payload for step "${id}"`, schema, context.gate.payload)
    const payload = await checking().catch((error: Error) =>
      Promise.reject(Object.assign(new HardFailure(error.message), { name: BAD_PAYLOAD })),
    )
    return work(Object.assign(context, { gate: { payload, timedOut: false } }))
  }
}

/** A formula would read double braces as a variable, and a workflow has none. */
const titleOf = ({ id, options }: AnyStep): string => (options.title ?? id).replaceAll(/\{(?=\{)/g, "{ ")

export const lower = (step: AnyStep): Lowered => {
  checkStep(step)
  const { id, options, check, items, child } = step
  const { when, priority, concurrency } = options
  const title = titleOf(step)
  const gate = gateOf(step)
  const width = items && typeof concurrency === "number" ? concurrency : undefined
  const limits = limitsIn(`step "${id}"`, { ...options, concurrency: width ? undefined : (concurrency as never) }).map(
    (limit) => [`${limit.kind} of ${id}`, limit] as const,
  )
  const work = {
    retry:
      options.retry &&
      defined({
        max_attempts: options.retry.maxAttempts,
        on_exhausted: options.retry.onExhausted,
        backoff: text(options.retry.backoff),
        max_backoff: text(options.retry.maxBackoff),
      }),
    ...Object.fromEntries(
      limits.map(([key, { kind, limit, name, periodMs }]) => [
        kind,
        defined({ limit, name, key, per: text(periodMs) }),
      ]),
    ),
  }
  const prelude = preludeOf(step)
  const [preludeId, innerId] = [preludeIdOf(id), `${id}-work`]
  // A formula's step cannot have both `retry` and `check`, so such a step becomes a check around a child that retries.
  const isSplit = check !== undefined && work.retry !== undefined
  const document = defined({
    ...(!isSplit && work),
    id,
    title,
    when,
    priority,
    needs: prelude ? [...(options.needs ?? []), preludeId] : options.needs,
    gate:
      gate &&
      defined({
        type: gate.type,
        id: gate.id,
        timeout: typeof gate.timeout === "function" ? undefined : text(gate.timeout),
        on_timeout: gate.onTimeout,
      }),
    metadata:
      (items ?? child) && defined({ [Key.mapWidth]: items && String(width ?? 0), [Key.child]: child && "true" }),
    check: check && { max_attempts: check.options.maxAttempts, check: { mode: "handler" } },
    children: isSplit ? [defined({ ...work, id: innerId, title, priority })] : undefined,
  })
  const before = {
    id: preludeId,
    title,
    when,
    priority,
    needs: options.needs,
    retry: work.retry && { ...work.retry, on_exhausted: "hard_fail" },
    metadata: { [Key.preludeFor]: id },
  }
  const handler = handlerOf(step)
  const timeoutMs = options.timeout === undefined ? undefined : millisIn(`The timeout of step "${id}"`, options.timeout)
  return {
    documents: prelude ? [defined(before), document] : [document],
    handlers: [
      [id, handler, timeoutMs],
      ...(prelude ? [[preludeId, prelude, timeoutMs] as const] : []),
      ...(isSplit
        ? [[innerId, (context: StepContext) => handler(Object.assign(context, { stepId: id })), timeoutMs] as const]
        : []),
    ],
    limits,
  }
}
