// What must be true after the storm. Each function gives the ways in which it is not.
import { isDeepStrictEqual } from "node:util"
import type { StoredEvent } from "../../src/effect.ts"
import type { RunHandle, RunStatus } from "../../src/index.ts"
import type { Graph } from "../fixtures/graphs.ts"
import { model } from "../fixtures/model.ts"
import type { Call } from "./workload.ts"

/** One of the graphs, or the formula's variables. */
export type Case = { readonly graph: number } | { readonly size: number; readonly broken: boolean }

export interface Played {
  readonly case: Case
  readonly run: RunHandle<unknown>
  /** Undefined unless its result came, and it passed. */
  outputs: Record<string, unknown> | undefined
}

interface RunRecord {
  readonly status: RunStatus
  readonly calls: ReadonlyArray<Call>
  readonly events: ReadonlyArray<StoredEvent>
}

export const groupBy = <A, K>(items: ReadonlyArray<A>, keyOf: (item: A) => K): Map<K, Array<A>> => {
  const groups = new Map<K, Array<A>>()
  for (const item of items) (groups.get(keyOf(item)) ?? groups.set(keyOf(item), []).get(keyOf(item))!).push(item)
  return groups
}

const differ = (what: string, found: unknown, expected: unknown): Array<string> =>
  isDeepStrictEqual(found, expected) ? [] : [`${what}: ${JSON.stringify(found)}, not ${JSON.stringify(expected)}`]

const isClaim = ({ type, payload }: StoredEvent): boolean =>
  type === "bead.updated" && payload?.["status"] === "in_progress"

export const auditEvents = (
  followed: ReadonlyArray<StoredEvent>,
  stored: ReadonlyArray<StoredEvent>,
  runs: number,
): Array<string> => [
  ...differ("Events that the follower saw", followed.length, stored.length),
  ...differ(
    "The first that it saw out of place",
    followed.find((event, i) => event.seq !== i + 1 || !isDeepStrictEqual(event, stored[i])),
    undefined,
  ),
  ...differ("Runs in the store", new Set(stored.map((event) => event.runId)).size, runs),
  ...differ("Runs that finished", stored.filter(({ type }) => type === "run.finished").length, runs),
]

/** A bead is made once and closed once, and is never claimed after that. No step is called without a claim. */
const auditHistory = ({ status, calls, events }: RunRecord): Array<string> => {
  const problems: Array<string> = []
  const histories = groupBy(events, (event) => event.subject)
  for (const [id, history] of histories) {
    const marks = history.flatMap((event) => (isClaim(event) ? "claimed" : (/created|closed/.exec(event.type) ?? [])))
    if (!/^created( claimed)* closed$/.test(marks.join(" "))) problems.push(`${id} was ${marks.join(", ")}`)
  }
  for (const [stepId, made] of groupBy(calls, (call) => call.stepId)) {
    const beads = status.steps.filter(({ id, kind }) => kind === "work" && id.split(".").includes(stepId))
    const claims = beads.flatMap(({ beadId }) => histories.get(beadId) ?? []).filter(isClaim).length
    if (made.length > claims) problems.push(`${stepId} was called ${made.length} times on ${claims} claims`)
  }
  return problems
}

const auditGraph = (steps: Graph, { outputs }: Played, { status, calls }: RunRecord): Array<string> => {
  const expected = model(steps)
  const states = steps.map((_, i) => status.steps.find(({ id }) => id === `s${i}`)?.state)
  const problems = [...differ("states", states, expected), ...differ("passed", !!outputs, !expected.includes("failed"))]
  // Each call returns a new number, so a finished step that ran again would show two.
  const values = new Map(Object.entries(outputs ?? {}))
  for (const call of calls) {
    const index = Number(call.stepId.slice(1))
    const { needs, throws } = steps[index]!
    if (expected[index] === "skipped") problems.push(`${call.stepId} should not have run`)
    if (call.attempt > throws + 1) problems.push(`${call.stepId} lost an attempt`)
    const given = needs.flatMap((need) => (expected[need] === "passed" ? `s${need}` : []))
    problems.push(...differ(`given to ${call.stepId}`, Object.keys(call.outputs!).sort(), given.sort()))
    for (const [id, value] of Object.entries(call.outputs!))
      problems.push(...differ(`output of ${id}`, value, values.get(id) ?? values.set(id, value).get(id)))
  }
  return problems
}

const auditBatch = (size: number, broken: boolean, { outputs }: Played, { status }: RunRecord): Array<string> => {
  const stateOf = (step: string) => status.steps.find(({ id }) => id === step)?.state
  const states = ["scan-fanout", "sum", "ship", "box", "tidy"].map(stateOf).join(" ")
  const sum = (size * (size + 1) * (2 * size + 1)) / 6
  return [
    ...differ("states", states, broken ? "passed failed skipped failed passed" : "passed passed passed passed passed"),
    ...differ("shipped", outputs?.["ship"], broken ? undefined : { sum }),
  ]
}

export const auditRun = (played: Played, graphs: ReadonlyArray<Graph>, record: RunRecord): Array<string> => [
  ...("graph" in played.case
    ? auditGraph(graphs[played.case.graph]!, played, record)
    : auditBatch(played.case.size, played.case.broken, played, record)),
  ...auditHistory(record),
]
