// OpenWorkflow. Its poll interval (100 ms, backing off to 1 s) and its 30 s lease cannot be configured.
import { setTimeout as sleep } from "node:timers/promises"
import { OpenWorkflow } from "openworkflow"

/** Its concurrency counts runs, and each free slot costs a query at every poll. w1 is fastest with this many. */
const MOST_SLOTS = 100

const connect = async (variant, store) => {
  if (variant === "postgres") return (await import("openworkflow/postgres")).BackendPostgres.connect(store)
  const backend = (await import("openworkflow/sqlite")).BackendSqlite.connect(store)
  // It has none by default, and some workloads have two writers.
  backend.db.exec("PRAGMA busy_timeout = 5000")
  return backend
}

export const open = async ({ role, variant, store, concurrency, runsAtOnce, step: handler }) => {
  const backend = await connect(variant, store)
  const engine = new OpenWorkflow({ backend })
  const runStep = (step, index, tag) => step.run({ name: `s${index}` }, () => handler(index, tag))
  const workflows = {
    chain: engine.defineWorkflow({ name: "chain" }, async ({ input, step }) => {
      for (let index = 0; index < input.steps; index++) await runStep(step, index, input.tag)
    }),
    fan: engine.defineWorkflow({ name: "fan" }, async ({ input, step }) => {
      await Promise.all(Array.from({ length: input.steps - 1 }, (_, index) => runStep(step, index)))
      await runStep(step, input.steps - 1)
    }),
  }
  const start = ({ shape, steps }, tag) => workflows[shape].run({ steps, tag })
  if (role === "client") return { start }

  // result() polls once a second, so watch the write that ends a run instead.
  let onRunEnd = () => {}
  const complete = backend.completeWorkflowRun.bind(backend)
  backend.completeWorkflowRun = (params) => complete(params).finally(() => onRunEnd())

  const worker = engine.newWorker({ concurrency: Math.min(runsAtOnce ?? concurrency, MOST_SLOTS) })
  if (runsAtOnce === undefined) await worker.start()

  return {
    async run(job, count) {
      let left = count
      const ended = new Promise((resolve) => (onRunEnd = () => --left || resolve()))
      await Promise.all(Array.from({ length: count }, () => start(job)))
      // Poll by hand, so that w1 to w3 do not pay for the poll interval: w4 measures that.
      for (let claimed = 0; claimed < count;) {
        claimed += await worker.tick()
        if (claimed < count) await sleep(1)
      }
      await ended
    },
  }
}
