// Finds the steps that a loop's `until` tests, and those that a step's `waits_for` waits for.
import { finish } from "../placeholders.ts"
import type { RunTest, Subjects } from "../plan.ts"
import { type Report, under } from "../report.ts"
import { CURRENT_STEP, parseRunCondition } from "../run-condition.ts"
import { FANOUT_SUFFIX } from "../step.ts"
import { isInside, refOf, type Slot } from "./layout.ts"
import type { Names } from "./names.ts"

export interface SubjectSlots {
  readonly listed: ReadonlyArray<ReadonlyArray<Slot>>
  readonly spawners: ReadonlyArray<Slot>
}

const NOBODY: SubjectSlots = { listed: [], spawners: [] }

/** The steps under a slot, without those that a check or loop makes afresh. */
const stepsUnder = (slot: Slot): Array<Slot> =>
  slot.inner.flatMap((inner) => (inner.repeater === slot ? [] : stepsFrom(inner)))

const stepsFrom = (slot: Slot): Array<Slot> => (slot.step.group ? stepsUnder(slot) : [slot, ...stepsUnder(slot)])

/** A step, or the steps that replaced it. */
const standIns = (slot: Slot): Array<Slot> => (slot.step.group ? stepsUnder(slot) : [slot])

/** The children of an unrolled loop are its iterations, and those of an expansion its steps. */
const childrenOf = (slot: Slot, stepsOf: (child: Slot) => Array<Slot>): Array<Array<Slot>> =>
  slot.inner.flatMap((inner) => (inner.repeater === slot ? [] : [stepsOf(inner)])).filter((steps) => steps.length > 0)

export const awaitedBy = (waiter: Slot, spawner: Slot): SubjectSlots => {
  // Where all are awaited, the listed children are ordinary needs.
  if (waiter.step.waits_for !== "any-children") return { listed: [], spawners: standIns(spawner) }
  const listed = spawner.repeater === waiter.repeater ? childrenOf(spawner, stepsFrom) : []
  const others = listed.filter((steps) => !steps.some((step) => step === waiter || isInside(step, waiter)))
  return { listed: others, spawners: spawner.step.group ? [] : [spawner] }
}

const subjectsOf = (test: Extract<RunTest, { step: string }>, named: Slot): SubjectSlots => {
  if (test.kind === "field") return { listed: [standIns(named)], spawners: [] }
  if (test.over === "children")
    return { listed: childrenOf(named, standIns), spawners: named.step.group ? [] : [named] }
  return { listed: stepsUnder(named).map((step) => [step]), spawners: stepsFrom(named) }
}

const canSee = (loop: Slot, { repeater }: Slot): boolean => !repeater || repeater === loop || isInside(loop, repeater)

export const testedBy = (loop: Slot, names: Names, report: Report): SubjectSlots => {
  const { id, at, until } = loop.step
  const refuse = (problem: string): SubjectSlots => {
    report.error(under(at, "loop", "until"), `step "${finish(id)}": loop.until ${problem}`)
    return NOBODY
  }
  const test = parseRunCondition(until!.condition)
  if (!test) return refuse(`cannot be read once it is filled in: "${finish(until!.condition)}"`)
  if (test.kind === "file" || test.kind === "env") return NOBODY
  const iteration = loop.inner[0]!
  const body = stepsUnder(iteration)
  if (test.kind === "aggregate" && test.over === "steps" && test.step === CURRENT_STEP)
    return { listed: body.map((step) => [step]), spawners: [] }

  const last = iteration.inner.findLast(({ step }) => step.group !== "removed") ?? iteration
  const found = test.step === CURRENT_STEP ? last : names.tested(iteration, test.step)
  if (!found) {
    const hint = report.suggest(
      test.step,
      body.map(({ step }) => step.name),
    )
    return refuse(`names "${finish(test.step)}", which does not exist.${hint}`)
  }
  if (test.kind === "aggregate" && test.over === "steps") return { listed: body.map((step) => [step]), spawners: [] }
  if (!canSee(loop, found))
    return refuse(`cannot test "${test.step}", which "${found.repeater!.step.name}" repeats. Test that step.`)
  if (isInside(loop, found)) return refuse(`cannot test "${test.step}", which the loop is part of`)
  return subjectsOf(test, found === loop ? iteration : found)
}

/** With `whole`, a step is not over until its fan-out is. */
export const refsOf = ({ listed, spawners }: SubjectSlots, whole: boolean): Subjects => {
  const refs = (slot: Slot): Array<string> => {
    const ref = finish(refOf(slot))
    return whole && slot.step.on_complete ? [ref, ref + FANOUT_SUFFIX] : [ref]
  }
  return { listed: listed.map((steps) => steps.flatMap(refs)), spawners: spawners.map((slot) => finish(refOf(slot))) }
}
