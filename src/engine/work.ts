// Starting queue workers.
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { attemptPromise } from "../base/attempt.ts"
import { type GcError, Refusal } from "../base/errors.ts"
import { type Logger, stderrLogger } from "../base/logger.ts"
import { Queue, type Skills } from "../queue/queue.ts"
import { isControl } from "./bead.ts"
import { Ledger } from "./ledger.ts"
import { Processes } from "./processes.ts"
import { getBeads } from "./read/beads.ts"
import { retain, type Retention } from "./retention/index.ts"
import { COMMAND_TASK } from "./run.ts"
import type { Store } from "./store.ts"
import { changes } from "./watch.ts"
import { processVariables, type Variables } from "./worker/environment.ts"
import type { Handlers } from "./worker/handler.ts"
import { Timekeeper } from "./worker/timekeeper.ts"
import { QueueWorker } from "./worker/worker.ts"

export interface WorkOptions {
  /** Steps that run at once. Default 10. */
  readonly concurrency?: number | undefined
  /** How long this worker may be silent before others take its steps. Default 30 s. */
  readonly leaseMs?: number | undefined
  /** How long running steps may go on once the worker is told to stop. Default 10 s. */
  readonly graceMs?: number | undefined
  /** Whether to run `exec` steps and check scripts. Default true. */
  readonly commands?: boolean | undefined
  /** What commands and check scripts are given. By default, the environment of this process. */
  readonly variables?: (() => Variables) | undefined
  /** By task. */
  readonly handlers?: ReadonlyMap<string, Handlers> | undefined
  /** Work only on this run and the runs that it starts, or only on this bead. */
  readonly only?: { readonly family: string } | { readonly subject: string } | undefined
  /** Whether it rings alarms and applies retention, which one worker of a process is enough for. Default true. */
  readonly upkeep?: boolean | undefined
  readonly retention?: Retention | undefined
  readonly logger?: Logger | undefined
  /** What else it says of itself to other processes, for as long as it lives. */
  readonly badges?: Skills | undefined
}

export type WorkServices = Ledger | Queue | Processes

const problemWith = ({ concurrency = 1, leaseMs = 1, graceMs = 0 }: WorkOptions): string | undefined => {
  if (!Number.isInteger(concurrency) || concurrency < 1)
    return `concurrency must be a whole number from 1, not ${concurrency}.`
  if (!Number.isFinite(leaseMs) || leaseMs <= 0) return `leaseMs must be a positive number, not ${leaseMs}.`
  return graceMs >= 0 ? undefined : `graceMs must be 0 or more, not ${graceMs}.`
}

/** Runs a queue worker until the scope closes, and gives its id. */
export const work = (options: WorkOptions = {}): Effect.Effect<string, GcError, WorkServices | Scope.Scope> =>
  Effect.gen(function* () {
    const problem = problemWith(options)
    if (problem !== undefined) return yield* new Refusal("invalid_argument", problem)
    const [ledger, queue, processes] = [yield* Ledger, yield* Queue, yield* Processes]
    const {
      concurrency = 10,
      leaseMs = 30_000,
      graceMs = 10_000,
      commands = true,
      logger = stderrLogger,
      badges,
    } = options
    const handlers = options.handlers ?? new Map<string, Handlers>()
    const filter = { ...options.only, tasks: [...handlers.keys(), ...(commands ? [COMMAND_TASK] : [])] }
    const variables = options.variables ?? processVariables
    const tools = { processes, variables, handlers, clock: ledger.committer.clock, committer: ledger.committer }
    const worker = yield* Effect.acquireRelease(
      attemptPromise(() => QueueWorker.start(ledger, queue, tools, { concurrency, leaseMs, filter, logger, badges })),
      (started) => Effect.promise(() => started.stop(graceMs)),
    )
    if (options.upkeep === false) return worker.id
    if (!options.only || "family" in options.only) {
      const keeping = { actor: worker.id, family: options.only?.family, logger }
      yield* Effect.acquireRelease(
        attemptPromise(() => Timekeeper.start(ledger, queue, keeping)),
        (keeper) => Effect.promise(() => keeper.stop()),
      )
    }
    if (!options.only) yield* retain({ retention: options.retention, logger })
    return worker.id
  })

/** Does in this process what a bead is waiting on a worker for, such as its check. False if there was nothing to do. */
export const runDue = (
  id: string,
  variables?: () => Variables,
): Effect.Effect<boolean, GcError, WorkServices | Store> =>
  Effect.gen(function* () {
    const [bead] = yield* getBeads([id])
    if (bead!.task !== COMMAND_TASK || bead!.stage !== "started") {
      if (isControl(bead!)) return false
      return yield* new Refusal("invalid_argument", `${id} is not a control bead. Whoever does it closes it.`)
    }
    const workerId = yield* work({ concurrency: 1, graceMs: 0, variables, only: { subject: id } })
    const { committer, watch } = yield* Ledger
    return yield* attemptPromise(async (signal) => {
      for await (const _ of changes(watch, signal)) {
        const now = (await committer.store.beads([id])).find((found) => found.id === id)!
        if (now.holder !== null && now.holder !== workerId) break
        if (now.task === null || now.blockers > 0) return true
      }
      return false
    })
  }).pipe(Effect.scoped)
