// One store into another, of any two kinds. The source is not locked: it is stamped before the copy and after the
// proof, and a copy of a source that has changed in between is never marked as proven.
import { setImmediate as nextTurn } from "node:timers/promises"
import { isGcError, messageOf, Refusal, StoreError } from "../../base/errors.ts"
import { sha256 } from "../../base/ids.ts"
import type { CopyHooks, Plan, Progress } from "../../city/storage/stores.ts"
import type { OpenStore } from "../open.ts"
import type { Database } from "../sql/database.ts"
import { lastSeq } from "../sql/events.ts"
import { clear, fill } from "./fill.ts"
import { tallyJobs } from "./jobs.ts"
import { writeMarker } from "./marker.ts"
import { compare, Difference } from "./proof.ts"
import { census, liveWorkers } from "./survey.ts"
import { TABLES } from "./tables.ts"

export const refuseWorkers = (store: string, workers: ReadonlyArray<string>): void => {
  if (workers.length === 0) return
  throw new Refusal("conflict", `${store} has a live worker: ${workers.join(", ")}. Stop every worker first.`)
}

/** Keeps a second copy from clearing what this one has written. */
export const exclusively = async <A>(target: Database, body: () => Promise<A>): Promise<A> => {
  // MySQL's locks are shared by all of a server's databases, and the host may go by several names.
  const name = `copy-${sha256(target.name.split("/").at(-1)!).slice(0, 32)}`
  if (await target.isHeld(name)) throw new Refusal("conflict", `another process is copying into ${target.name}.`)
  const release = await target.hold(name, () => {})
  try {
    return await body()
  } finally {
    await target.discard(name).finally(release)
  }
}

const track = async (
  { signal, progressed }: CopyHooks,
  from: Progress | undefined,
  work: AsyncIterable<number>,
): Promise<void> => {
  let done = from?.done ?? 0
  for await (const weight of work) {
    if (from) progressed({ ...from, done: Math.min((done += weight), from.total) })
    // SQLite never lets the event loop turn, and so would keep Ctrl-C waiting.
    await nextTurn(undefined, { signal })
  }
}

const copyRows = async (source: OpenStore, target: OpenStore, plan: Plan, hooks: CopyHooks): Promise<void> => {
  const { counts } = await census(target)
  for (const table of TABLES) {
    const { part } = table
    const from: Progress = { stage: "copy", part, done: counts[part], total: plan.source.counts[part] }
    await track(hooks, from, fill(source.database, target.database, table)).catch((error: unknown) => {
      // Such as a value that is too large for this server.
      throw isGcError(error)
        ? error
        : new StoreError(`${plan.target.name} cannot take the ${part}: ${messageOf(error)}`)
    })
  }
}

const prove = async (source: OpenStore, target: OpenStore, plan: Plan, stamp: string, hooks: CopyHooks) => {
  for (const table of TABLES) {
    const from: Progress = { stage: "prove", part: table.part, done: 0, total: plan.source.counts[table.part] }
    await track(hooks, from, compare(source.database, target.database, table))
  }
  const copied = await census(target)
  if (copied.stamp !== stamp) throw new Difference(plan.target.name, "how much it holds")
  return copied.counts
}

/** `stamp` is the source's, from when the plan was made. */
export const copyStore = async (
  source: OpenStore,
  target: OpenStore,
  plan: Plan,
  stamp: string,
  hooks: CopyHooks,
): Promise<void> => {
  const { name } = plan.source
  const refuseIfChanged = async (consequence: string): Promise<void> => {
    if ((await census(source)).stamp !== stamp) throw new Refusal("conflict", `${name} was written to ${consequence}`)
  }
  const during = "during the copy, so nothing was switched. Stop whatever writes to it, and run this again."

  await lastSeq(source.database)
  const jobs = await tallyJobs(source.database)
  // The old marker stays until the target is empty, so that an interrupted clearing is taken up again.
  if (plan.start === "restart") await track(hooks, undefined, clear(target.database))
  try {
    if (plan.start !== "prove") {
      await writeMarker(target.database, { source: name, stamp, proven: false })
      await target.queue.declare(jobs.tasks)
      await copyRows(source, target, plan, hooks)
    }
    const copied = await prove(source, target, plan, stamp, hooks)
    if (copied.jobs !== jobs.count) throw new Difference(plan.target.name, "how many jobs it has")
  } catch (error) {
    if (error instanceof Difference) await refuseIfChanged(during)
    throw error
  }
  refuseWorkers(name, await liveWorkers(source))
  await refuseIfChanged(during)
  hooks.signal.throwIfAborted()
  await writeMarker(target.database, { source: name, stamp, proven: true })
  hooks.proven()
  await refuseIfChanged(
    `just as the move ended. The move stands, but ${plan.target.name} lacks that write: look for it among the old store's events after number ${plan.source.counts.events}.`,
  )
}
