// The check loop, which upstream calls "ralph": do the work, judge it, and do it again until it passes.
import { Key, type Metadata } from "../../base/keys.ts"
import type { Check } from "../../formula/plan.ts"
import { backoff } from "../../queue/backoff.ts"
import { outcomeOf, pick, type StepBead, userData, revise } from "../bead.ts"
import { EventType } from "../event.ts"
import { close, quarantine } from "../flow/close.ts"
import { addRound, budgetOf, latestRound, type LogEntry, logged } from "../flow/rounds.ts"
import type { Draft } from "../ledger/draft.ts"
import { COMMAND_TASK } from "../run.ts"
import { askForVerdict, verdictAt, verdictGate } from "./verdict.ts"

export interface Judgement {
  /** `unjudged` reruns only the check; `broken` means that it never can run; `stop` fails the step at once; `ask` leaves it to a person. */
  readonly verdict: "pass" | "fail" | "stop" | "unjudged" | "broken" | "ask"
  readonly timedOut?: true
  /** Standard error, a handler's feedback, or why the check could not run. */
  readonly reason: string
  readonly stdout?: string | undefined
  readonly exitCode?: number | undefined
}

/** How often a check may fail to give a verdict on one iteration, and the waits in between: about 40 s in all. */
const MOST_RERUNS = 7
const RERUN_BACKOFF = { initialMs: 250, maxMs: 20_000 }

const taskOf = (draft: Draft, control: StepBead, action: Check): string =>
  action.path === undefined ? draft.run(control.runId).settings.handlers!.task : COMMAND_TASK

export const advanceCheck = (draft: Draft, open: StepBead, action: Check): void => {
  const iteration = latestRound(draft, open)
  const control: StepBead = revise(open, { metadata: { ...open.metadata, ...userData(iteration.metadata) }, reruns: 0 })
  if (action.convergence) {
    const gate = verdictGate(draft.members(control), control, iteration)
    if (gate) return judgeCheck(draft, control, action, verdictAt(gate))
    if (action.path === undefined)
      return askForVerdict(draft, control, iteration, iteration.metadata[Key.failureReason] ?? "")
  }
  if (outcomeOf(iteration) !== "fail") {
    draft.put(revise(control, { task: taskOf(draft, control, action) }))
    return
  }
  // A script's loop gives a failed child another iteration. Only the word of whoever did the whole iteration stops it.
  const stops = iteration.metadata[Key.failureClass] === "hard" && (!action.body || action.path === undefined)
  const reason =
    iteration.metadata[Key.failureReason] || `${iteration.metadata[Key.failedStep] ?? iteration.step.ref} failed`
  spend(draft, control, action, iteration, { verdict: stops ? "stop" : "fail", reason })
}

/** A worker has run the check on the latest iteration. */
export const judgeCheck = (draft: Draft, open: StepBead, action: Check, judgement: Judgement): void => {
  const iteration = latestRound(draft, open)
  const { verdict, reason, stdout, exitCode } = judgement
  const control: StepBead = revise(open, { metadata: { ...open.metadata, ...userData(iteration.metadata) } })
  const log = (what: LogEntry["action"]): StepBead => logged(control, iteration, entryOf(judgement, what))
  if (action.convergence?.role === "trigger" && verdict !== "pass" && verdict !== "broken") {
    // It may wait for days, so its tries leave no record.
    const reruns = Math.min(control.reruns + 1, MOST_RERUNS + 1)
    const deferUntil = draft.now + backoff(RERUN_BACKOFF, reruns, control.id)
    return void draft.put(revise(control, { reruns, task: COMMAND_TASK, deferUntil }))
  }
  const event = { iteration: iteration.step.round, verdict, exit_code: exitCode, stdout, stderr: reason }
  draft.emit(EventType.checkRan, control, event)

  if (verdict === "pass")
    return close(draft, log("close"), { ...pick(iteration.metadata, Key.outputJson), [Key.outcome]: "pass" })
  if (verdict === "broken") return quarantine(draft, log("fail"), reason)
  if (verdict === "ask") return askForVerdict(draft, log("rerun"), iteration, reason)
  if (verdict !== "unjudged") return spend(draft, control, action, iteration, judgement)
  const reruns = control.reruns + 1
  if (reruns > MOST_RERUNS) {
    return close(
      draft,
      log("fail"),
      failure(iteration, "transient", `The check gave no verdict in ${reruns} tries: ${reason}`),
    )
  }
  const task = taskOf(draft, control, action)
  draft.put(revise(log("rerun"), { reruns, task, deferUntil: draft.now + backoff(RERUN_BACKOFF, reruns, control.id) }))
}

const entryOf = ({ verdict, reason, stdout, exitCode }: Judgement, action: LogEntry["action"]): LogEntry => ({
  outcome: verdict === "pass" ? "pass" : verdict === "fail" || verdict === "stop" ? "fail" : "error",
  action,
  reason: reason || undefined,
  exit_code: exitCode?.toString(),
  stdout: stdout || undefined,
})

const failure = (iteration: StepBead, failureClass: string, reason: string): Metadata => ({
  ...pick(iteration.metadata, Key.error),
  [Key.outcome]: "fail",
  [Key.failureClass]: failureClass,
  [Key.failureReason]: reason,
  [Key.failedAttempt]: String(iteration.step.round),
})

const spend = (draft: Draft, control: StepBead, action: Check, iteration: StepBead, judgement: Judgement): void => {
  const round = iteration.step.round!
  const said = [judgement.stdout?.trim(), judgement.reason.trim()].filter(Boolean).join("\n")
  const feedback =
    said || (judgement.exitCode === undefined ? "The check failed." : `The check exited with ${judgement.exitCode}.`)
  if (judgement.verdict === "fail" && round < budgetOf(control, action)) {
    addRound(draft, draft.put(logged(control, iteration, entryOf(judgement, "retry"))), action, round + 1, { feedback })
  } else {
    close(draft, logged(control, iteration, entryOf(judgement, "fail")), failure(iteration, "hard", feedback))
  }
}
