import { parseJson } from "../../base/json.ts"
import { Key, type Metadata } from "../../base/keys.ts"
import type { Retry } from "../../formula/plan.ts"
import { backoff } from "../../queue/backoff.ts"
import { merge, outcomeOf, pick, revise, type StepBead, userData } from "../bead.ts"
import { close, groupOutcome } from "../flow/close.ts"
import { addRound, budgetOf, latestRound, logged } from "../flow/rounds.ts"
import type { Draft } from "../ledger/draft.ts"
import { COMMAND_TASK } from "../run.ts"

type Reading =
  | { readonly kind: "pass" }
  | { readonly kind: "canceled" }
  | { readonly kind: "hard" | "transient"; readonly reason: string }

/** For handlers and commands. An agent's or a person's next attempt is ready at once, unless the step says otherwise. */
const DEFAULT_BACKOFF = { initialMs: 250, maxMs: 300_000 }

const transient = (reason: string): Reading => ({ kind: "transient", reason })

/** A result that breaks the contract is transient: the next attempt may report properly. */
const readAttempt = (metadata: Metadata): Reading => {
  const failureClass = metadata[Key.failureClass] ?? ""
  const reason = metadata[Key.failureReason] ?? ""
  switch (metadata[Key.outcome] ?? "") {
    case "pass":
      if (failureClass !== "" || reason !== "") return transient("pass_with_failure_metadata")
      if (metadata[Key.outputJsonRequired] !== "true") return { kind: "pass" }
      if (!metadata[Key.outputJson]?.trim()) return transient("missing_required_output_json")
      return parseJson(metadata[Key.outputJson]) === undefined
        ? transient("invalid_required_output_json")
        : { kind: "pass" }
    case "fail":
      if (failureClass === "transient") return transient(reason || "unspecified")
      if (failureClass === "hard" || failureClass === "") return { kind: "hard", reason: reason || "unspecified" }
      return transient("unknown_failure_class")
    case "canceled":
      return { kind: "canceled" }
    case "":
      return transient("missing_outcome")
    default:
      return transient("invalid_outcome_value")
  }
}

/** The paths that an attempt must leave behind, with their placeholders unfilled. */
export const requiredArtifacts = (metadata: Metadata): Array<string> =>
  [metadata[Key.requiredArtifact] ?? "", ...(metadata[Key.requiredArtifacts]?.split(/[\n,]/) ?? [])]
    .map((path) => path.trim())
    .filter((path) => path !== "")

export const advanceRetry = (draft: Draft, control: StepBead, action: Retry): void => {
  const attempt = latestRound(draft, control)
  const reading = readAttempt(attempt.metadata)
  if (reading.kind !== "pass" || requiredArtifacts(attempt.metadata).length === 0)
    apply(draft, control, action, attempt, reading)
  // Looking at files is an effect, so it is a worker's job.
  else if (control.stage === "started") draft.put(revise(control, { task: COMMAND_TASK }))
  else close(draft, control, { [Key.outcome]: groupOutcome(control) })
}

/** A worker has looked for the latest attempt's artifacts. */
export const judgeArtifacts = (draft: Draft, control: StepBead, action: Retry, problem: string | undefined): void =>
  apply(
    draft,
    control,
    action,
    latestRound(draft, control),
    problem === undefined ? { kind: "pass" } : transient(problem),
  )

const apply = (draft: Draft, control: StepBead, action: Retry, attempt: StepBead, reading: Reading): void => {
  if (control.stage === "canceled" || reading.kind === "canceled")
    return close(draft, control, { [Key.outcome]: "canceled" })
  if (reading.kind === "pass") {
    const result = merge(userData(attempt.metadata), pick(attempt.metadata, Key.outputJson), { [Key.outcome]: "pass" })
    return close(draft, logged(control, attempt, { outcome: "pass", action: "close" }), result)
  }
  if (control.stage === "halted" && outcomeOf(attempt) === "skipped")
    return close(draft, control, { [Key.outcome]: "skipped" })

  const round = attempt.step.round!
  const { kind, reason } = reading
  if (kind === "transient" && control.stage === "started" && round < budgetOf(control, action)) {
    const policy = action.backoff ?? (attempt.step.handler !== undefined || action.exec ? DEFAULT_BACKOFF : undefined)
    const delay = policy ? backoff(policy, round, control.id) : 0
    const next = draft.put(logged(control, attempt, { outcome: kind, action: "retry", reason }))
    const feedback = attempt.metadata[Key.feedback]
    return addRound(draft, next, action, round + 1, { deferUntil: delay > 0 ? draft.now + delay : undefined, feedback })
  }
  const disposition = kind === "transient" ? action.onExhausted : "hard_fail"
  close(draft, logged(control, attempt, { outcome: kind, action: disposition, reason }), {
    ...pick(attempt.metadata, Key.error),
    [Key.outcome]: disposition === "soft_fail" ? "pass" : "fail",
    [Key.failureClass]: kind,
    [Key.failureReason]: reason,
    [Key.failedAttempt]: String(round),
    [Key.finalDisposition]: disposition,
  })
}
