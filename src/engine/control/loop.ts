// `until`: makes the body afresh for each iteration, until one ends with the condition true or there have been `max`.
import { checkSize, parseJson } from "../../base/json.ts"
import { Key } from "../../base/keys.ts"
import type { Loop } from "../../formula/plan.ts"
import { type Bead, inRun, merge, outcomeOf, revise, type StepBead } from "../bead.ts"
import { close, hasFailed } from "../flow/close.ts"
import { addSteps, budgetOf, logged } from "../flow/rounds.ts"
import { inheritedRoute } from "../flow/route.ts"
import type { Draft } from "../ledger/draft.ts"
import { printOutputs, rawOutput } from "../read/outputs.ts"
import { COMMAND_TASK } from "../run.ts"
import { holdsOf } from "./condition.ts"
import { createdUnder, findNeeded, spawnedBy, type Subject } from "./subjects.ts"

interface Iteration {
  readonly number: number
  /** By their refs in the body. */
  readonly steps: ReadonlyMap<string, StepBead>
}

const prefixOf = (control: StepBead, number: number): string => `${control.step.ref}.iter${number}.`

/** The loop, with the number of an iteration in place of its variable. */
export const numbered = (action: Loop, number: number): Loop =>
  action.counter ? (JSON.parse(JSON.stringify(action).replaceAll(action.counter, String(number))) as Loop) : action

const addIteration = (draft: Draft, control: StepBead, action: Loop, round: number): void => {
  const run = draft.run(control.runId)
  const site = { run, owner: control.id, prefix: prefixOf(control, round), held: false, metadata: {}, round }
  addSteps(draft, { ...site, route: inheritedRoute(run, control), nested: true }, numbered(action, round).body)
}

const latestIteration = (draft: Draft, control: StepBead): Iteration => {
  const members = draft.members(control)
  const number = members.reduce((latest, { step }) => Math.max(latest, step.round!), 0)
  const withMembers = (bead: StepBead): Array<StepBead> =>
    bead.step.action.kind === "scope" ? [bead, ...draft.members(bead).flatMap(withMembers)] : [bead]
  const beads = members.filter(({ step }) => step.round === number).flatMap(withMembers)
  const { length } = prefixOf(control, number)
  return { number, steps: new Map(beads.map((bead) => [bead.step.ref.slice(length), bead])) }
}

const subjectsOf = (draft: Draft, control: StepBead, action: Loop, { steps }: Iteration): Array<Subject> => {
  const { test, subjects, testsBody } = action
  const find = (ref: string) => (testsBody ? steps.get(ref) : findNeeded(draft, control, ref)) ?? []
  const spawned = subjects.spawners.flatMap(find).flatMap((spawner) => spawnedBy(draft, spawner))
  const listed = subjects.listed.map((refs) => refs.flatMap(find))
  if (test.kind !== "aggregate" || test.over !== "descendants") return [...listed, ...spawned]
  // A set, since a user may give one bead several parents. It is read as it grows.
  const all = new Set<Bead>(spawned.flat())
  for (const bead of all) for (const child of createdUnder(draft, bead)) all.add(child)
  return [...listed, ...[...all].map((bead) => [bead])]
}

/** A step that failed, unless the condition asks after its status: then its failure is part of the answer. */
const strayFailure = (action: Loop, { steps }: Iteration, subjects: ReadonlyArray<Subject>): StepBead | undefined => {
  const asksStatus = "test" in action.test && !action.test.test.path
  const beads = asksStatus ? subjects.flat().filter(inRun) : []
  // A scope or a fan-out fails with its member.
  const excused = new Set(beads.flatMap((bead) => (hasFailed(bead) ? [bead.id, bead.step.owner] : [])))
  const isExcused = ({ id, step: { action: own } }: StepBead): boolean =>
    excused.has(id) || (own.kind === "fanout" && excused.has(steps.get(own.source)?.id ?? id))
  return [...steps.values()].find((bead) => hasFailed(bead) && !isExcused(bead))
}

const outputOf = (draft: Draft, { steps }: Iteration): string => {
  const outputs = [...steps].flatMap(([ref, bead]) => {
    const output = rawOutput(bead, (control) => draft.members(control))
    return output === undefined ? [] : [[ref, output] as const]
  })
  return checkSize("The output of the loop's last iteration", printOutputs(outputs))
}

const conclude = (draft: Draft, control: StepBead, action: Loop, iteration: Iteration, ends: boolean): void => {
  const { number, steps } = iteration
  if (ends) return close(draft, control, { [Key.outcome]: "pass", [Key.outputJson]: outputOf(draft, iteration) })
  if (number < budgetOf(control, action)) return addIteration(draft, draft.put(control), action, number + 1)
  const failed = [...steps.values()].find(hasFailed)
  const cause = failed ? ` ${failed.step.ref} failed. ${failed.metadata[Key.failureReason] ?? ""}` : ""
  const times = number === 1 ? "1 iteration" : `${number} iterations`
  close(draft, logged(control, [...steps.values()][0]!, { outcome: "fail", action: "fail" }), {
    [Key.outcome]: "fail",
    [Key.failureClass]: "hard",
    [Key.failureReason]: `The loop did not reach ${numbered(action, number).until} in ${times}.${cause}`.trimEnd(),
    [Key.failedAttempt]: String(number),
  })
}

/** Whether the loop has failed at this iteration already, and so a retry of the run has opened it again. */
const isReopened = (control: StepBead, { number }: Iteration): boolean => {
  const log = parseJson(control.metadata[Key.attemptLog])
  return Array.isArray(log) && (log.at(-1) as { attempt?: string } | undefined)?.attempt === String(number)
}

/** Whether a cancel or an aborted scope kept it from doing all its steps. */
const wasCutShort = ({ steps }: Iteration): boolean => {
  const beads = [...steps.values()]
  const wasAborted = !beads.some(hasFailed) && beads.some((bead) => outcomeOf(bead) === "skipped" && bead.upsets > 0)
  return wasAborted || beads.some((bead) => outcomeOf(bead) === "canceled")
}

export const advanceLoop = (draft: Draft, control: StepBead, action: Loop): void => {
  const iteration = latestIteration(draft, control)
  // Conditions left out every step, so there is nothing to repeat.
  if (action.body.length === 0) return close(draft, control, { [Key.outcome]: "pass" })
  if (iteration.number === 0 || isReopened(control, iteration)) {
    const metadata = merge(control.metadata, { [Key.maxAttempts]: String(iteration.number + action.maxAttempts) })
    return addIteration(draft, draft.put(revise(control, { metadata })), action, iteration.number + 1)
  }
  const { test } = numbered(action, iteration.number)
  const subjects = subjectsOf(draft, control, action, iteration)
  if (wasCutShort(iteration) || strayFailure(action, iteration, subjects))
    conclude(draft, control, action, iteration, false)
  else if (test.kind === "file" || test.kind === "env") draft.put(revise(control, { task: COMMAND_TASK }))
  else conclude(draft, control, action, iteration, holdsOf(test, subjects))
}

/** A worker has looked at the file or the variable that the condition names. */
export const judgeLoop = (draft: Draft, control: StepBead, action: Loop, holds: boolean): void =>
  conclude(draft, control, action, latestIteration(draft, control), holds)
