import { andThen, type Awaitable } from "../base/awaitable.ts"
import { Refusal } from "../base/errors.ts"
import { derivedId, orderedId } from "../base/ids.ts"
import { encodeValue } from "../base/json.ts"
import { startRun } from "../engine/flow/runs.ts"
import type { NewRun } from "../engine/flow/start.ts"
import { startWithin } from "../engine/flow/within.ts"
import type { LedgerService } from "../engine/ledger.ts"
import type { Vars } from "../formula/plan.ts"
import { definitionOf, type Runnable } from "./definition.ts"
import { type Duration, millisIn, timeOf } from "./duration.ts"
import { checkOptions } from "./options.ts"

export interface StartOptions {
  /** Starting the workflow again with this key gives the same run. With other input, that is an error. */
  readonly key?: string
  /** From 0, the most urgent, to 4. Default 2. */
  readonly priority?: number
  /** Run steps even though what they need has failed. The run still fails. */
  readonly keepGoing?: boolean
  /** No step starts for this long, or before this time. */
  readonly delay?: Duration | Date
  /** In place of the workflow's. */
  readonly timeout?: Duration
  /**
   * Your own open transaction on the store's database: a `pg` client, a `mysql2` connection or a `better-sqlite3`
   * database. The run exists if and only if you commit it.
   */
  readonly transaction?: object
}

/** Unless its schema is asynchronous, the input is copied before this returns, so the caller is free to change it. */
export const newRun = (workflow: Runnable, given: unknown, options: StartOptions, trace?: Vars): Awaitable<NewRun> => {
  checkOptions("start", options, ["key", "priority", "keepGoing", "delay", "timeout", "transaction"])
  const { key, priority, keepGoing, delay, timeout } = options
  if (key !== undefined && (typeof key !== "string" || !/^[^\0]{1,1000}$/.test(key))) {
    throw new Refusal("invalid_argument", "A key must be a string of 1 to 1000 characters, with no NUL.")
  }
  if (![undefined, 0, 1, 2, 3, 4].includes(priority))
    throw new Refusal("invalid_argument", "Priority must be from 0 to 4.")
  const startAt = delay instanceof Date ? timeOf("The delay", delay) : undefined
  const delayMs =
    delay === undefined || delay instanceof Date ? undefined : millisIn("The delay", delay, 0) || undefined
  const stated = timeout === undefined ? undefined : millisIn("The timeout", timeout)
  const definition = workflow[definitionOf]()
  return andThen(definition.prepare(given), ({ plan, input, timeoutMs, limits, keys }) => ({
    id: key === undefined ? orderedId("run") : derivedId("run", workflow.name, key),
    bundle: definition.bundle,
    plan,
    settings: {
      place: { dir: process.cwd() },
      handlers: definition.handled,
      keepGoing,
      timeoutMs: stated ?? timeoutMs,
      limits,
      keys,
      trace,
    },
    startAt,
    delayMs,
    key,
    input: encodeValue("The input", input),
    priority,
  }))
}

/** Gives the run's id. */
export const start = (
  ledger: LedgerService,
  workflow: Runnable,
  input: unknown,
  options: StartOptions,
  trace: Vars | undefined,
): Awaitable<string> =>
  andThen(newRun(workflow, input, options, trace), async (run) => {
    const { committer, actor } = ledger
    if (!("transaction" in options)) return committer.submit(actor, (draft) => startRun(draft, run).id, run.id)
    const guest = committer.store.guest(options.transaction)
    await startWithin(ledger, guest, run)
    return run.id
  })

export const startSync = (
  ledger: LedgerService,
  workflow: Runnable,
  input: unknown,
  options: StartOptions,
  trace: Vars | undefined,
): string => {
  const guest = ledger.committer.store.guest(options?.transaction)
  if (!guest.synchronous) throw new Refusal("invalid_argument", "startSync is for SQLite. On a server, await start.")
  const run = newRun(workflow, input, options, trace)
  if (run instanceof Promise) {
    run.catch(() => {})
    throw new Refusal(
      "invalid_argument",
      `The input schema of "${workflow.name}" is asynchronous, so startSync cannot use it.`,
    )
  }
  void startWithin(ledger, guest, run)
  return run.id
}
