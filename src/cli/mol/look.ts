import * as Effect from "effect/Effect"
import { currentStep, moleculeFor, type Status, statusOf, type View } from "../../city/molecules/view.ts"
import { isClosed } from "../../engine/bead.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { caller, currentWorkspace, reading } from "../layers.ts"
import { columns, print, printResult } from "../output.ts"
import { nextLines, stepJson, summaryLines, summaryOf } from "./render.ts"

const look = (
  summary: string,
  examples: ReadonlyArray<string>,
  show: (view: View) => { readonly fields: object; readonly lines: ReadonlyArray<string> },
): Command =>
  command({
    summary,
    examples,
    args: { id: argument.optional("molecule") },
    flags: { json: flag.json },
    run: ({ id, json }) =>
      Effect.gen(function* () {
        const view = yield* reading(yield* currentWorkspace, moleculeFor(caller, id))
        const { fields, lines } = show(view)
        yield* json ? printResult({ ...summaryOf(view), ...fields }) : print(lines)
      }),
  })

export const status: Command = look("List a molecule's steps", ["gc mol status", "gc mol status mc-4k2xa"], (view) => ({
  fields: { steps: view.steps.map(stepJson) },
  lines: [
    ...summaryLines(view),
    "",
    ...columns([
      ["STEP", "STATUS", "DESCRIPTION", "AGENT"],
      ...view.steps.map((step, at) => [String(at + 1), statusOf(step), step.title, step.assignee || "-"]),
    ]),
  ],
}))

export const current: Command = look("Show the step that you are on", ["gc mol current --json"], (view) => {
  // Someone who has no part in it wants to know what the others are doing.
  const step = currentStep(caller, view, Date.now()) ?? view.steps.findLast((one) => statusOf(one) === "in_progress")
  const holder = step?.assignee ? [`Agent: ${step.assignee}`] : []
  return {
    fields: { step: step ? { ...stepJson(step), description: step.description } : null },
    lines: [summaryLines(view)[0]!, ...holder, ...nextLines(view, step)],
  }
})

export const progress: Command = look("Count a molecule's steps", ["gc mol progress"], (view) => {
  const counts: Record<Status, number> = {
    completed: 0,
    in_progress: 0,
    pending: 0,
    failed: 0,
    skipped: 0,
    canceled: 0,
  }
  for (const step of view.steps) counts[statusOf(step)]++
  const percent = Math.floor((100 * view.steps.filter(isClosed).length) / view.steps.length)
  const some = Object.entries(counts).flatMap(([name, count]) => (count > 0 ? `${count} ${name}` : []))
  return { fields: { percent, counts }, lines: [...summaryLines(view), `${percent}%: ${some.join(", ")}`] }
})
