// One store's turn: start the runs while the storm blows, wait for them, and audit what is left.
import { readFileSync } from "node:fs"
import { setTimeout as sleep } from "node:timers/promises"
import * as ManagedRuntime from "effect/ManagedRuntime"
import fc from "fast-check"
import { engineLayer, Ledger, readEvents, type StoredEvent } from "../../src/effect.ts"
import { openEngine } from "../../src/index.ts"
import { graph } from "../fixtures/model.ts"
import { auditEvents, auditRun, type Case, groupBy, type Played } from "./audit.ts"
import { Storm, type StormOptions } from "./storm.ts"
import { type Call, loadWorkload, logIn, writeWorkload } from "./workload.ts"

export interface Report {
  readonly figures: Record<string, number>
  readonly problems: ReadonlyArray<string>
}

const GRAPHS = 100
/** Starts are spread out, so that they meet the faults too, and so that there is time for many of those. */
const START_EVERY_MS = 25
const MOST_UNDER_WAY = 200
/** With no run ending for this long, the rest are taken to be stranded. */
const STALL_MS = 90_000

const cases: fc.Arbitrary<Case> = fc.oneof(
  { weight: 4, arbitrary: fc.record({ graph: fc.nat(GRAPHS - 1) }) },
  { weight: 1, arbitrary: fc.record({ size: fc.integer({ min: 1, max: 12 }), broken: fc.nat(3).map((n) => n === 0) }) },
)

export const trial = async (options: StormOptions & { readonly runs: number }): Promise<Report> => {
  const { dir, store, seed, runs } = options
  const graphs = fc.sample(graph, { seed, numRuns: GRAPHS })
  writeWorkload(dir, graphs)
  const workload = await loadWorkload(dir, graphs)
  const client = await openEngine({ store })
  const follower = ManagedRuntime.make(engineLayer({ store }))
  const ledger = await follower.runPromise(Ledger)
  const [followed, unfollow] = [[] as Array<StoredEvent>, new AbortController()]
  const following = (async () => {
    for await (const page of readEvents(ledger, { after: 0 }, { follow: true, signal: unfollow.signal }))
      followed.push(...page)
  })()

  const storm = new Storm(options)
  await storm.begin()
  const began = performance.now()
  let [underWay, progressAt] = [0, began]
  const until = async (done: () => boolean): Promise<void> => {
    while (!done() && performance.now() - progressAt < STALL_MS) await sleep(10)
  }
  const played: Array<Played> = []
  const play = async (it: Case, index: number): Promise<void> => {
    // Without a key, a start that was applied twice would leave a run too many.
    const keyed = index % 2 === 0 ? { key: `case ${index}` } : {}
    const run = await ("graph" in it
      ? client.start(workload.graphs[it.graph]!, undefined, keyed)
      : client.start(workload.batch, { ...it }, keyed))
    const entry: Played = { case: it, run, outputs: undefined }
    played.push(entry)
    entry.outputs = (await run.result().catch(() => undefined)) as Played["outputs"]
    progressAt = performance.now()
    underWay--
  }
  for (const [index, it] of fc.sample(fc.noBias(cases), { seed, numRuns: runs }).entries()) {
    await sleep(START_EVERY_MS)
    await until(() => underWay < MOST_UNDER_WAY && (index < runs - 1 || storm.isComplete))
    underWay++
    void play(it, index)
  }
  await until(() => underWay === 0)
  const seconds = Math.round((performance.now() - began) / 1000)
  await storm.end()

  const stored: Array<StoredEvent> = []
  for await (const page of readEvents(ledger, { after: 0 })) stored.push(...page)
  await until(() => followed.length >= stored.length)
  const calls = readFileSync(logIn(dir), "utf8")
    .trimEnd()
    .split("\n")
    .map((line): Call => JSON.parse(line))
  const [callsOf, eventsOf] = [groupBy(calls, (call) => call.runId), groupBy(stored, (event) => event.runId)]
  const problems = [...storm.crashes, ...auditEvents(followed, stored, runs)]
  if (underWay > 0) problems.unshift(`${underWay} runs had not given their result.`)
  for (const it of played) {
    const { id } = it.run
    const record = { status: await it.run.status(), calls: callsOf.get(id) ?? [], events: eventsOf.get(id) ?? [] }
    problems.push(...auditRun(it, graphs, record).map((problem) => `${id}: ${problem}`))
  }
  unfollow.abort()
  await following
  await Promise.all([client.close(), follower.dispose()])
  const taken = stored.filter(({ type }) => type === "bead.claim_revoked").length
  return {
    figures: { seconds, ...storm.counts, calls: calls.length, "claims taken back": taken, events: stored.length },
    problems,
  }
}
