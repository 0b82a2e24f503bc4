// One claim's task, from its start to its result.
import type { Clock } from "../../base/clock.ts"
import { formatDuration } from "../../base/duration.ts"
import { messageOf } from "../../base/errors.ts"
import type { Skills } from "../../queue/queue.ts"
import type { Bead } from "../bead.ts"
import { probeLoop } from "./probe.ts"
import type { Committer } from "../ledger/committer.ts"
import type { ProcessesService } from "../processes.ts"
import { COMMAND_TASK } from "../run.ts"
import { type Claim, passes, type Result } from "./claim.ts"
import { runCommand, SHORTAGES } from "./command.ts"
import type { Variables } from "./environment.ts"
import { type Handlers, runCheckHandler, runStepHandler, type Surroundings } from "./handler.ts"
import { Notes } from "./notes.ts"
import { failed } from "./result.ts"
import { checkArtifacts, runCheckScript } from "./script.ts"

export interface Tools {
  readonly processes: ProcessesService
  readonly variables: () => Variables
  /** By task. */
  readonly handlers: ReadonlyMap<string, Handlers>
  readonly clock: Clock
  readonly committer: Committer
}

/** How long a handler may ignore its abort before the worker stops waiting for it. */
const ABORT_GRACE_MS = 2000

export const canDo = ({ handlers }: Tools, { task, step }: Bead): boolean =>
  task === COMMAND_TASK ||
  (handlers.get(task!)?.[step!.action.kind === "check" ? "checks" : "steps"].has(step!.handler!) ?? false)

export const skillsOf = ({ handlers }: Tools, tasks: ReadonlyArray<string>): Skills =>
  Object.fromEntries(tasks.map((task) => [task, [...(handlers.get(task)?.steps.keys() ?? [])]]))

const runProcess = async ({ processes, variables }: Tools, claim: Claim, signal: AbortSignal): Promise<Result> => {
  const { action } = claim.bead.step
  try {
    if (action.kind === "work") return await runCommand(processes, claim, action.exec!, variables(), signal)
    if (action.kind === "loop") return { kind: "loop", holds: probeLoop(claim, variables()) }
    return action.kind === "check"
      ? await runCheckScript(processes, claim, action, variables(), signal)
      : checkArtifacts(claim)
  } catch (error) {
    if (SHORTAGES.has((error as NodeJS.ErrnoException).code)) return { kind: "interrupted", delayMs: 1000 }
    if (action.kind === "check") return { kind: "check", judgement: { verdict: "unjudged", reason: messageOf(error) } }
    return action.kind === "retry"
      ? { kind: "artifacts", problem: messageOf(error) }
      : failed("transient", messageOf(error))
  }
}

export class Execution implements Surroundings {
  readonly claim: Claim
  private readonly tools: Tools
  private readonly onEnd: (execution: Execution, result: Result) => void
  private controller: AbortController | undefined
  private cancelGrace: (() => void) | undefined
  private cancelTimeout: (() => void) | undefined
  private timedOut: Result | undefined
  private written: Notes | undefined
  private ended = false

  constructor(claim: Claim, tools: Tools, onEnd: (execution: Execution, result: Result) => void) {
    this.claim = claim
    this.tools = tools
    this.onEnd = onEnd
  }

  start(): void {
    const { claim, tools } = this
    const handlers = tools.handlers.get(claim.bead.task!)
    const timeoutMs = claim.round ? undefined : handlers?.timeouts?.get(claim.bead.step.handler!)
    if (timeoutMs !== undefined) this.cancelTimeout = tools.clock.after(timeoutMs, () => this.timeOut(timeoutMs))
    const running = handlers
      ? (claim.round ? runCheckHandler : runStepHandler)(handlers, claim, this)
      : runProcess(tools, claim, this.signal())
    void running.then((result) => this.end(result))
  }

  signal(): AbortSignal {
    return (this.controller ??= new AbortController()).signal
  }

  notes(): Notes {
    const notes = (this.written ??= new Notes(this.tools.committer, this.claim))
    if (this.ended) notes.end()
    return notes
  }

  abort(why: string, name = "AbortError"): void {
    if (this.ended || this.controller?.signal.aborted) return
    ;(this.controller ??= new AbortController()).abort(new DOMException(why, name))
    // A process can be killed, so its end always comes. A function cannot.
    if (this.claim.bead.task === COMMAND_TASK) return
    this.cancelGrace = this.tools.clock.after(ABORT_GRACE_MS, () => this.end({ kind: "interrupted" }))
  }

  /** Whatever the handler makes of its abort, such as a partial result, the attempt has failed. */
  private timeOut(timeoutMs: number): void {
    if (this.controller?.signal.aborted) return
    const reason = `The step timed out after ${formatDuration(timeoutMs)}.`
    this.timedOut = failed("transient", reason)
    this.abort(reason, "TimeoutError")
  }

  private end(result: Result): void {
    if (this.ended) return
    this.ended = true
    this.cancelGrace?.()
    this.cancelTimeout?.()
    this.written?.end()
    const interrupted = this.controller?.signal.aborted && !passes(result)
    this.onEnd(this, this.timedOut ?? (interrupted ? { kind: "interrupted" } : result))
  }
}
