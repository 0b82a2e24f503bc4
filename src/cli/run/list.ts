import * as Effect from "effect/Effect"
import { formatDuration } from "../../base/duration.ts"
import { withStore } from "../../engine/read/beads.ts"
import { listRuns, RUN_STATES, type RunSummary, summaryOf } from "../../engine/read/runs.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { currentWorkspace, reading } from "../layers.ts"
import { columns, print, printResult } from "../output.ts"

const ago = (millis: number | undefined): number | undefined =>
  millis === undefined ? undefined : Math.floor(Date.now() - millis)

const jsonOf = ({ startedAt, endedAt, ...run }: RunSummary): object => ({
  ...run,
  started_at: startedAt,
  ended_at: endedAt,
})

const rowOf = ({ id, workflow, state, key = "", startedAt, endedAt }: RunSummary): Array<string> => {
  const took = endedAt ? formatDuration(endedAt.getTime() - startedAt.getTime()) : ""
  return [id, workflow, state, `${startedAt.toISOString().slice(0, 19)}Z`, took, key]
}

export const list: Command = command({
  summary: "List runs, newest first",
  examples: ["gc run list --state failed --since 24h", "gc run list --workflow release --json"],
  flags: {
    workflow: flag.text("--workflow, --formula NAME", "Only runs of this workflow or formula"),
    state: flag.choice("--state STATE", "Only runs in this state", RUN_STATES),
    key: flag.text("--key KEY", "Only runs that were started with this key"),
    since: flag.duration("--since DURATION", "Only runs that started this recently"),
    before: flag.duration("--before DURATION", "Only runs that started longer ago than this"),
    children: flag.boolean("--include-children", "Include runs that other runs started"),
    ephemeral: flag.boolean("--include-ephemeral", "Include ephemeral runs, such as those of orders"),
    limit: flag.count("-n, --limit N", "How many to list, up to 1000 (default: 50)"),
    cursor: flag.text("--cursor CURSOR", "Go on from where an earlier list ended"),
    json: flag.json,
  },
  run: ({ json, since, before, ...filter }) =>
    Effect.gen(function* () {
      const query = { ...filter, since: ago(since), before: ago(before) }
      const page = yield* reading(
        yield* currentWorkspace,
        withStore((store) => listRuns(store, query)),
      )
      const runs = page.runs.map(summaryOf)
      if (json) return yield* printResult({ runs: runs.map(jsonOf), next_cursor: page.cursor })
      if (runs.length === 0) return yield* print("No runs.")
      return yield* print([
        ...columns([["ID", "WORKFLOW", "STATE", "STARTED", "TOOK", "KEY"], ...runs.map(rowOf)]),
        ...(page.cursor === undefined ? [] : [`For older runs, add --cursor ${page.cursor}`]),
      ])
    }),
})
