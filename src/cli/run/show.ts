import * as Effect from "effect/Effect"
import { attemptPromise } from "../../base/attempt.ts"
import { formatDuration } from "../../base/duration.ts"
import { Ledger } from "../../engine/ledger.ts"
import { readStatusTree, type StatusTree } from "../../engine/read/status.ts"
import type { StepStatus } from "../../engine/read/summary.ts"
import type { Wait } from "../../engine/read/waits.ts"
import { Queue } from "../../queue/queue.ts"

import * as argument from "../frontend/argument.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { currentWorkspace, reading } from "../layers.ts"
import { columns, oneLine, paintState, print, printResult } from "../output.ts"
import { ICONS, stepJson } from "./step.ts"

const MOST_ROWS = 100
const MOST_REASONS = 20

const phrase = ({ what, until }: Wait): string => {
  if (until === undefined) return what
  const left = until.getTime() - Date.now()
  const when = left > 0 ? `in ${formatDuration(left)}` : "which has passed: it needs a running worker"
  return `${what}, until ${until.toISOString().slice(0, 19)}Z (${when})`
}

const waitsIn = ({ status, children }: StatusTree, prefix = ""): Array<readonly [string, Wait]> => [
  ...(status.waitingFor ? [[prefix.slice(0, -1) || "The run", status.waitingFor] as const] : []),
  ...status.steps.flatMap(({ id, beadId, waitingFor }) => [
    ...(waitingFor ? [[prefix + id, waitingFor] as const] : []),
    ...(children.get(beadId) ?? []).flatMap((child) => waitsIn(child, `${prefix}${id}/`)),
  ]),
]

/** Steps that wait for the same thing share a line. */
const reasons = (tree: StatusTree): Array<string> => {
  const steps = new Map<string, Array<string>>()
  for (const [step, wait] of waitsIn(tree))
    (steps.get(phrase(wait)) ?? steps.set(phrase(wait), []).get(phrase(wait))!).push(step)
  return [...steps]
    .slice(0, MOST_REASONS)
    .map(([what, [first, ...rest]]) =>
      oneLine(`${first} ${rest.length > 0 ? `and ${rest.length} more wait` : "waits"} for ${what}.`),
    )
}

const rowOf = ({ id, beadId, state, reason, progress, childRunId }: StepStatus): Array<string> => {
  const note = reason?.trim().split("\n")[0] ?? (state === "running" ? JSON.stringify(progress) : undefined)
  return [`${ICONS[state]} ${id}`, paintState(state), beadId, note ?? (childRunId ? `run ${childRunId}` : "")]
}

const page = (tree: StatusTree, all: boolean): Array<string> => {
  const { id, workflow, state, startedAt, endedAt, failure, steps } = tree.status
  const took = formatDuration(Math.max(0, (endedAt ?? new Date()).getTime() - startedAt.getTime()))
  const isPlain = ({ state: own }: StepStatus): boolean => own === "passed" || own === "waiting" || own === "skipped"
  const shown = all || steps.length <= MOST_ROWS ? steps : steps.filter((step) => !isPlain(step)).slice(0, MOST_ROWS)
  return [
    oneLine(
      `Run ${id} of ${workflow}: ${state}, ${endedAt ? "in" : "for"} ${took}, from ${startedAt.toISOString().slice(0, 19)}Z`,
    ),
    ...(failure ? [`Step ${failure.step} failed: ${failure.reason.trim()}`] : []),
    ...reasons(tree),
    "",
    ...columns(shown.map(rowOf)),
    ...(shown.length < steps.length ? [`${steps.length - shown.length} more steps. To list them, add --all.`] : []),
  ]
}

const jsonOf = (tree: StatusTree): object => {
  const { startedAt, endedAt, waitingFor: _, steps, ...run } = tree.status
  return {
    ...run,
    started_at: startedAt,
    ended_at: endedAt,
    waiting: waitsIn(tree).map(([step, wait]) => ({
      step: wait === tree.status.waitingFor ? undefined : step,
      ...wait,
    })),
    steps: steps.map(stepJson),
  }
}

export const show: Command = command({
  summary: "Show a run's steps, and why it is not moving",
  examples: ["gc run show mc-4k2xa"],
  args: { id: argument.required("run") },
  flags: { all: flag.boolean("-a, --all", "List every step of a large run"), json: flag.json },
  run: ({ id, all, json }) =>
    Effect.gen(function* () {
      const read = Effect.flatMap(Effect.zip(Ledger, Queue), ([ledger, queue]) =>
        attemptPromise(() => readStatusTree(ledger, queue, id)),
      )
      const tree = yield* reading(yield* currentWorkspace, read)
      yield* json ? printResult(jsonOf(tree)) : print(page(tree, all))
    }),
})
