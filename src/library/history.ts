// What has been run, and how long it is kept.
import { Refusal } from "../base/errors.ts"
import type { LedgerService } from "../engine/ledger.ts"
import { listRuns, type RunPage, type RunQuery, type RunSummary, summaryOf } from "../engine/read/runs.ts"
import { KINDS, parseAge, type Retention } from "../engine/retention/policy.ts"
import type { Runnable } from "./definition.ts"
import { checkOptions } from "./options.ts"
import type { Duration } from "./duration.ts"

export type { RunPage, RunSummary } from "../engine/read/runs.ts"

export interface RunFilter extends Omit<RunQuery, "workflow" | "since" | "before"> {
  /** A workflow, or its name. */
  readonly workflow?: Pick<Runnable, "name"> | string | undefined
  /** Started at or after this time. */
  readonly since?: Date | undefined
  /** Started before this time. */
  readonly before?: Date | undefined
}

export interface History {
  /** A page of runs, newest first. */
  runs(filter?: RunFilter): Promise<RunPage<RunSummary>>
}

/** Each is a duration from when the thing ended, or `"forever"`. */
export interface RetentionOptions {
  /** Finished runs, with their results. Default `"forever"`. A deleted run's key can start a new run. */
  readonly runs?: Duration
  /** Closed beads outside any run. Default `"forever"`. */
  readonly beads?: Duration
  /** Ephemeral beads, and runs that are only a root. Default 7 days. */
  readonly wisps?: Duration
  /** Ephemeral runs, such as those of orders. Default 7 days. */
  readonly ephemeral?: Duration
  /** At least an hour. Default 14 days. */
  readonly events?: Duration
}

const timeOf = (name: string, date: Date | undefined): number | undefined => {
  if (date === undefined || (date instanceof Date && !Number.isNaN(date.getTime()))) return date?.getTime()
  throw new Refusal("invalid_argument", `${name} must be a valid Date.`)
}

const FILTERS = ["workflow", "state", "key", "since", "before", "children", "ephemeral", "limit", "cursor"]

export const history = ({ committer: { store } }: LedgerService): History => ({
  async runs(filter = {}) {
    checkOptions("runs", filter, FILTERS)
    const { runs, cursor } = await listRuns(store, {
      ...filter,
      workflow: typeof filter.workflow === "object" ? filter.workflow.name : filter.workflow,
      since: timeOf("since", filter.since),
      before: timeOf("before", filter.before),
    })
    return { runs: runs.map(summaryOf), cursor }
  },
})

export const retentionOf = (options: RetentionOptions = {}): Retention => {
  checkOptions("retention", options, KINDS)
  const ages = KINDS.filter((kind) => options[kind] !== undefined).map((kind) => {
    const age = parseAge(kind, options[kind])
    if (typeof age === "string") throw new Refusal("invalid_argument", `retention.${kind} ${age}.`)
    return [kind, age] as const
  })
  return Object.fromEntries(ages)
}
