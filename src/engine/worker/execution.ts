// One claim's task, from its start to its result.
import type { Clock } from "../../base/clock.ts"
import { messageOf } from "../../base/errors.ts"
import type { Skills } from "../../queue/queue.ts"
import type { Bead } from "../bead.ts"
import type { ProcessesService } from "../processes.ts"
import { COMMAND_TASK } from "../run.ts"
import { type Claim, passes, type Result } from "./claim.ts"
import { runCommand, SHORTAGES } from "./command.ts"
import { type Handlers, runCheckHandler, runStepHandler } from "./handler.ts"
import { failed } from "./result.ts"
import { checkArtifacts, runCheckScript } from "./script.ts"

export interface Tools {
  readonly processes: ProcessesService
  /** By task. */
  readonly handlers: ReadonlyMap<string, Handlers>
  readonly clock: Clock
}

/** How long a handler may ignore its abort before the worker stops waiting for it. */
const ABORT_GRACE_MS = 2000

export const canDo = ({ handlers }: Tools, { task, step }: Bead): boolean =>
  task === COMMAND_TASK ||
  (handlers.get(task!)?.[step!.action.kind === "check" ? "checks" : "steps"].has(step!.handler!) ?? false)

export const skillsOf = ({ handlers }: Tools, tasks: ReadonlyArray<string>): Skills =>
  Object.fromEntries(tasks.map((task) => [task, [...(handlers.get(task)?.steps.keys() ?? [])]]))

const runProcess = async (processes: ProcessesService, claim: Claim, signal: AbortSignal): Promise<Result> => {
  const { action } = claim.bead.step
  try {
    if (action.kind === "work") return await runCommand(processes, claim, action.exec!, signal)
    return action.kind === "check" ? await runCheckScript(processes, claim, action, signal) : checkArtifacts(claim)
  } catch (error) {
    if (SHORTAGES.has((error as NodeJS.ErrnoException).code)) return { kind: "interrupted", delayMs: 1000 }
    if (action.kind === "check") return { kind: "check", judgement: { verdict: "unjudged", reason: messageOf(error) } }
    return action.kind === "work"
      ? failed("transient", messageOf(error))
      : { kind: "artifacts", problem: messageOf(error) }
  }
}

export class Execution {
  readonly claim: Claim
  private readonly tools: Tools
  private readonly onEnd: (execution: Execution, result: Result) => void
  private controller: AbortController | undefined
  private cancelGrace: (() => void) | undefined
  private ended = false

  constructor(claim: Claim, tools: Tools, onEnd: (execution: Execution, result: Result) => void) {
    this.claim = claim
    this.tools = tools
    this.onEnd = onEnd
  }

  start(): void {
    const { claim, tools } = this
    const signal = (): AbortSignal => (this.controller ??= new AbortController()).signal
    const handlers = tools.handlers.get(claim.bead.task!)
    const running = handlers
      ? (claim.round ? runCheckHandler : runStepHandler)(handlers, claim, signal)
      : runProcess(tools.processes, claim, signal())
    void running.then((result) => this.end(result))
  }

  abort(why: string): void {
    if (this.ended || this.controller?.signal.aborted) return
    ;(this.controller ??= new AbortController()).abort(new DOMException(why, "AbortError"))
    // A process can be killed, so its end always comes. A function cannot.
    if (this.claim.bead.task === COMMAND_TASK) return
    this.cancelGrace = this.tools.clock.after(ABORT_GRACE_MS, () => this.end({ kind: "interrupted" }))
  }

  private end(result: Result): void {
    if (this.ended) return
    this.ended = true
    this.cancelGrace?.()
    this.onEnd(this, this.controller?.signal.aborted && !passes(result) ? { kind: "interrupted" } : result)
  }
}
