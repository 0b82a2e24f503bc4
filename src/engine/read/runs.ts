// Listing runs, newest first.
import { Refusal } from "../../base/errors.ts"
import type { Bead } from "../bead.ts"
import type { Position, RunScan, StoreService } from "../store.ts"
import { type RunState, runState } from "./summary.ts"

export const RUN_STATES = ["running", "paused", "passed", "failed", "canceled"] as const

export interface RunQuery {
  readonly workflow?: string | undefined
  readonly state?: (typeof RUN_STATES)[number] | undefined
  readonly key?: string | undefined
  /** Started at or after this time, in milliseconds since the epoch. */
  readonly since?: number | undefined
  readonly before?: number | undefined
  /** Include the runs that other runs started. */
  readonly children?: boolean | undefined
  /** Include ephemeral runs, such as those of orders, or list only them. */
  readonly ephemeral?: boolean | "only" | undefined
  /** From 1 to 1000. Default 50. */
  readonly limit?: number | undefined
  /** From the page before. */
  readonly cursor?: string | undefined
}

export interface ListedRun {
  readonly root: Bead
  readonly key: string | null
  readonly state: RunState
}

export interface RunPage<Item = ListedRun> {
  readonly runs: ReadonlyArray<Item>
  /** Gives the next page. Absent on the last. */
  readonly cursor: string | undefined
}

const DEFAULT_LIMIT = 50
const LARGEST_PAGE = 1000

const positionOf = (cursor: string): Position => {
  if (/^\d{1,16}-\d{1,16}-\d{1,10}$/.test(cursor)) return cursor.split("-").map(Number) as unknown as Position
  throw new Refusal("invalid_argument", `${JSON.stringify(cursor)} is not a cursor from a list of runs.`)
}

/** Most runs have passed, so those are found by walking back through all. The others are found by their roots. */
const phasesOf = ({ state, ephemeral }: RunQuery): RunScan["phases"] => {
  if (state === undefined || state === "passed") return undefined
  if (state === "paused") return ["parked", "claimed"]
  if (state === "running") return ["idle", "ready", "queued", "claimed", "parked"]
  return ephemeral ? ["unpassed", "wisps", "ephemeral"] : ["unpassed", "wisps"]
}

const problemWith = ({ state, limit = DEFAULT_LIMIT, workflow, key }: RunQuery): string | undefined => {
  if (state !== undefined && !RUN_STATES.includes(state)) return `state must be one of ${RUN_STATES.join(", ")}.`
  if ([workflow, key].some((text) => text !== undefined && (typeof text !== "string" || text.includes("\0"))))
    return "A workflow's name and a key must be strings with no NUL."
  const fits = Number.isInteger(limit) && limit >= 1 && limit <= LARGEST_PAGE
  return fits ? undefined : `limit must be a whole number from 1 to ${LARGEST_PAGE}, not ${limit}.`
}

const matches = ({ state, workflow, key }: RunQuery, root: Bead, startKey: string | null): boolean =>
  (state === undefined || state === runState(root)) &&
  (workflow === undefined || workflow === root.step!.name) &&
  (key === undefined || key === startKey)

export const listRuns = async (store: StoreService, query: RunQuery = {}): Promise<RunPage> => {
  const problem = problemWith(query)
  if (problem !== undefined) throw new Refusal("invalid_argument", problem)
  const { workflow: formula, key, since, before, children = false, limit = DEFAULT_LIMIT } = query
  const ephemeral = query.ephemeral === true ? undefined : query.ephemeral === "only"
  const scan = { formula, key, since, before, children, ephemeral, phases: phasesOf(query) }
  const runs: Array<ListedRun> = []
  let olderThan = query.cursor === undefined ? undefined : positionOf(query.cursor)
  let cursor: string | undefined
  // The store only narrows the search, so a page may come back thin.
  for (let size = limit + 1; ; size = Math.min(size * 8, 4 * LARGEST_PAGE)) {
    const found = await store.scanRuns({ ...scan, olderThan, limit: size })
    const roots = new Map((await store.beads(found.map(({ id }) => id))).map((root) => [root.id, root]))
    for (const run of found) {
      const root = roots.get(run.id)
      if (!root || !matches(query, root, run.key)) continue
      if (runs.length === limit) return { runs, cursor }
      runs.push({ root, key: run.key, state: runState(root) })
      cursor = run.position.join("-")
    }
    if (found.length < size) return { runs, cursor: undefined }
    olderThan = found.at(-1)!.position
  }
}

/** One line of a list of runs. */
export interface RunSummary {
  readonly id: string
  readonly workflow: string
  readonly state: RunState
  readonly key: string | undefined
  readonly startedAt: Date
  readonly endedAt: Date | undefined
}

export const summaryOf = ({ root, key, state }: ListedRun): RunSummary => ({
  id: root.id,
  workflow: root.step!.name,
  state,
  key: key ?? undefined,
  startedAt: new Date(root.createdAt),
  endedAt: root.closedAt === null ? undefined : new Date(root.closedAt),
})
