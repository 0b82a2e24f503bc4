import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import fc from "fast-check"
import { describe, expect, it } from "vitest"
import type { StepContext } from "../../src/index.ts"
import { graphFlows } from "../fixtures/graphs.ts"
import { graph, model } from "../fixtures/model.ts"
import { makeDirectory } from "../support/city.ts"
import { open, states } from "../support/engine.ts"
import { follow } from "../support/events.ts"
import { STORES } from "../support/stores.ts"
import { linesOf, spawnWorker } from "../support/workers.ts"

describe.each(STORES)("random graphs on $name", ({ fresh }) => {
  it.each([1, 2])("end as the rules say although workers are killed (seed %i)", async (seed) => {
    const [store, log] = [await fresh(), join(makeDirectory().path, "log")]
    const graphs = fc.sample(graph, { seed, numRuns: 60 })
    const flows = graphFlows({ graphs, log })
    const client = await open(store)
    const follower = await follow(store)
    const spawn = () => spawnWorker(store, "graphs", { graphs, log }, { concurrency: 4 })
    const workers = [spawn(), spawn(), spawn()]
    const runs = await Promise.all(flows.map((flow) => client.start(flow)))
    const ended = Promise.allSettled(runs.map((run) => run.result()))
    // Fewer kills than it takes for a step to be blamed for them.
    for (const [turn, pause] of fc.sample(fc.nat(150), { seed, numRuns: 4 }).entries()) {
      await workers[turn % 3]!.started
      await sleep(pause)
      await workers[turn % 3]!.kill()
      workers[turn % 3] = spawn()
    }
    const results = await ended
    const calls = linesOf(log).map((line): StepContext & { pid: number } => JSON.parse(line))

    for (const [index, steps] of graphs.entries()) {
      const [run, expected] = [runs[index]!, model(steps)]
      const seen = await states(run)
      expect(steps.map((_, i) => seen[`s${i}`])).toEqual(expected)
      expect(Object.values(seen).filter((state) => !["passed", "failed", "skipped"].includes(state))).toEqual([])
      const result = results[index]!
      expect(result.status).toBe(expected.includes("failed") ? "rejected" : "fulfilled")

      const outputs = new Map<string, unknown>(result.status === "fulfilled" ? Object.entries(result.value) : [])
      for (const [i, { needs, attempts, iterations }] of steps.entries()) {
        const mine = calls.filter((call) => call.runId === run.id && call.stepId === `s${i}`)
        expect(mine.length > 0).toBe(expected[i] !== "skipped")
        for (const call of mine) {
          expect(call.attempt).toBeLessThanOrEqual(Math.max(attempts, 1))
          expect(call.iteration).toBeLessThanOrEqual(Math.max(iterations, 1))
          // It started only once all that it needs was stored, and everyone saw one value for each step.
          expect(Object.keys(call.outputs).sort()).toEqual(
            needs.flatMap((n) => (expected[n] === "passed" ? `s${n}` : [])).sort(),
          )
          for (const [id, value] of Object.entries(call.outputs))
            expect(outputs.get(id) ?? outputs.set(id, value).get(id)).toBe(value)
        }
        // One process never does the same round twice.
        expect(new Set(mine.map((call) => `${call.pid} ${call.iteration} ${call.attempt}`)).size).toBe(mine.length)
      }
    }

    const events = await follower.until(
      (all) => all.filter(({ type }) => type === "run.finished").length === runs.length,
    )
    expect(events.map((event) => event.seq)).toEqual(events.map((_, i) => i + 1))
    const subjects = (type: string) => events.flatMap((event) => (event.type === type ? event.subject : [])).sort()
    expect(subjects("bead.closed")).toEqual(subjects("bead.created"))
    expect(new Set(subjects("bead.closed")).size).toBe(subjects("bead.closed").length)
  })
})
