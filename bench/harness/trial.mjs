// One workload on one contestant, with a new store and new processes.
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { startProcess } from "./process.mjs"
import { startProxy } from "./proxy.mjs"
import { withScope } from "./scope.mjs"

/** Far beyond any workload, so that an engine that hangs costs its row and not the whole report. */
const DEADLINE_MS = 20 * 60_000

export const runTrial = (workload, contestant, { dist, databases, delayMs, size, reps, signal }) =>
  withScope(async (defer) => {
    const dir = mkdtempSync(join(tmpdir(), "gc-bench-"))
    defer(() => rmSync(dir, { recursive: true, force: true, maxRetries: 3 }))
    const url = contestant.store === "sqlite" ? undefined : await databases.create(contestant.store, defer)
    const proxy = url && (delayMs > 0 || workload.needsProxy) ? await startProxy(url, delayMs, defer) : undefined
    const store = proxy?.url ?? url ?? join(dir, "store.db")

    signal.throwIfAborted()
    let fail
    const failure = new Promise((_, reject) => (fail = reject))
    const interrupt = () => fail(signal.reason)
    const deadline = setTimeout(
      () => fail(new Error(`it had not ended after ${DEADLINE_MS / 60_000} minutes`)),
      DEADLINE_MS,
    )
    signal.addEventListener("abort", interrupt)
    defer(() => {
      clearTimeout(deadline)
      signal.removeEventListener("abort", interrupt)
    })

    const launch = (role, { prefix, ...settings }) => {
      const { adapter, variant } = contestant
      const child = startProcess({ adapter, variant, role, store, dir, dist, ...settings }, { prefix, onCrash: fail })
      defer(() => child.kill())
      return child
    }
    const open = async (role, settings) => {
      const child = launch(role, settings)
      await child.ready
      return child
    }
    const scaled = (amount) => Math.ceil(amount * size)
    const repeat = async (measure) => {
      const samples = []
      for (let rep = 0; rep < reps; rep++) samples.push(await measure())
      return samples
    }
    return await Promise.race([
      workload.measure({ dir, dist, store, defer, proxy, launch, open, scaled, repeat }),
      failure,
    ])
  })
