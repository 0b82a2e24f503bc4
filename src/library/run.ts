import { Refusal } from "../base/errors.ts"
import { checkSize, encodeValue } from "../base/json.ts"
import { reviveThrown } from "../base/thrown.ts"
import { retryRun } from "../engine/flow/reopen.ts"
import { cancelRun, pauseRun } from "../engine/flow/runs.ts"
import { answerGate, signalRun } from "../engine/flow/signals.ts"
import type { LedgerService } from "../engine/ledger.ts"
import type { Draft } from "../engine/ledger/draft.ts"
import type { Finishes } from "../engine/read/finished.ts"
import { type FollowOptions, followRun, type RunEventRecord } from "../engine/read/follow.ts"
import { readStatus } from "../engine/read/status.ts"
import { outputsOf, rootOf, runState, type RunStatus, summarize } from "../engine/read/summary.ts"
import type { QueueService } from "../queue/queue.ts"
import { type Definition, definitionOf, type Runnable } from "./definition.ts"
import { checkOptions } from "./options.ts"
import { validate } from "./schema.ts"
import type { MustBeStorable } from "./storable.ts"

/** Why `result()` rejects. Its `cause` is what the handler threw, in any process: its name, message, stack and cause. */
export class RunFailed extends Error {
  override readonly name: string = "RunFailed"
  readonly runId: string
  readonly state: "failed" | "canceled"
  /** The first step that failed for good. */
  readonly step: string | undefined
  readonly reason: string | undefined

  constructor({ id, workflow, state, failure }: RunStatus) {
    const what = state === "canceled" ? "was cancelled." : `failed at step "${failure?.step}": ${failure?.reason}`
    super(`Run ${id} of "${workflow}" ${what}`, failure?.error && { cause: reviveThrown(failure.error) })
    this.runId = id
    this.state = state === "canceled" ? state : "failed"
    this.step = failure?.step
    this.reason = failure?.reason
  }
}

type Payload<P> = MustBeStorable<P> extends [] ? [payload?: P] : [payload: P, ...MustBeStorable<P>]

/** A run, in this process or any other. */
export interface RunHandle<Outputs = Record<string, unknown>> {
  readonly id: string
  /** Waits for the run to end, and gives its steps' outputs by id. Rejects with `RunFailed` unless it passed. */
  result(): Promise<Outputs>
  status(): Promise<RunStatus>
  /** Its events from the first, with its handlers' logs and progress, until it ends. */
  events(options?: FollowOptions): AsyncIterableIterator<RunEventRecord>
  /** Ends all its steps and child runs but their clean-up, and aborts their handlers. With `force`, the clean-up too. False if it had ended already. */
  cancel(options?: { readonly force?: boolean }): Promise<boolean>
  /** Starts no more steps of it or of its child runs. Those under way finish. False if that changes nothing. */
  pause(): Promise<boolean>
  resume(): Promise<boolean>
  /** Takes up a failed or cancelled run again, from the steps that did not pass. */
  retry(): Promise<void>
  /** Opens a gate that waits for this signal. If none does yet, the signal is kept for the first that will. */
  signal<P>(name: string, ...payload: Payload<P>): Promise<void>
  /** Opens the gate of a step. */
  approve<P>(stepId: string, ...payload: Payload<P>): Promise<void>
  /** Fails the gate of a step, so that the step does not run. */
  reject(stepId: string, reason?: string): Promise<void>
}

export interface RunServices {
  readonly ledger: LedgerService
  readonly queue: QueueService
  readonly finishes: Finishes
  /** Those of the engine's workflows that have schemas for their payloads. */
  readonly checking: ReadonlyArray<Definition>
}

export class Handle<Outputs> implements RunHandle<Outputs> {
  readonly id: string
  readonly #services: RunServices
  readonly #workflow: Runnable | undefined

  constructor(services: RunServices, id: string, workflow: Runnable | undefined) {
    this.id = id
    this.#services = services
    this.#workflow = workflow
  }

  readonly result = async (): Promise<Outputs> => {
    const { finishes, ledger } = this.#services
    const beads = await finishes.of(this.id)
    if (runState(rootOf(beads)) !== "passed") throw new RunFailed(summarize(beads, ledger.committer.clock.now()))
    return outputsOf(beads) as Outputs
  }

  readonly status = (): Promise<RunStatus> => readStatus(this.#services.ledger, this.#services.queue, this.id)

  readonly events = (options?: FollowOptions): AsyncIterableIterator<RunEventRecord> => {
    checkOptions("events", options, ["after", "types", "follow", "signal"])
    return followRun(this.#services.ledger, this.id, options)
  }

  readonly cancel = (options?: { readonly force?: boolean }): Promise<boolean> =>
    this.#decide((draft) => cancelRun(draft, this.id, options?.force === true))
  readonly pause = (): Promise<boolean> => this.#decide((draft) => pauseRun(draft, this.id, true))
  readonly resume = (): Promise<boolean> => this.#decide((draft) => pauseRun(draft, this.id, false))
  readonly retry = (): Promise<void> => this.#decide((draft) => retryRun(draft, this.id))

  readonly signal = async (name: string, ...[value]: ReadonlyArray<unknown>): Promise<void> => {
    const payload = await this.#payload(value, ({ signal }) => signal === name)
    return this.#decide((draft) => signalRun(draft, this.id, name, payload))
  }

  readonly approve = async (stepId: string, ...[value]: ReadonlyArray<unknown>): Promise<void> => {
    const payload = await this.#payload(value, ({ step }) => step === stepId)
    return this.#decide((draft) => answerGate(draft, this.id, stepId, { payload }))
  }

  readonly reject = async (stepId: string, reason = "It was rejected."): Promise<void> => {
    if (typeof reason !== "string") throw new Refusal("invalid_argument", "A reason must be a string.")
    const rejected = checkSize("The reason", reason)
    return this.#decide((draft) => answerGate(draft, this.id, stepId, { rejected }))
  }

  #decide<A>(decide: (draft: Draft) => A): Promise<A> {
    const { committer, actor } = this.#services.ledger
    return committer.submit(actor, decide, this.id)
  }

  /** The step checks its payload again, but by then a bad one fails the run, and here it only fails its sender. */
  async #payload(
    value: unknown,
    isFor: (gate: Definition["payloads"][number]) => boolean,
  ): Promise<string | undefined> {
    const { ledger, checking } = this.#services
    const encoded = encodeValue("The payload", value)
    const known = [...checking, ...(this.#workflow ? [this.#workflow[definitionOf]()] : [])].filter(({ payloads }) =>
      payloads.some(isFor),
    )
    const [run] = known.length > 0 ? await ledger.committer.store.runs([this.id]) : []
    const gate = known.find(({ handled }) => handled.task === run?.settings.handlers?.task)?.payloads.find(isFor)
    await validate("The payload", gate?.schema, value)
    return encoded
  }
}
