// DBOS. "direct" calls a workflow in the worker's process. "queued" goes through a queue, which is polled every
// 10 ms instead of every second: faster than that costs much idle CPU.
import { DBOS, DBOSClient } from "@dbos-inc/dbos-sdk"
import pg from "pg"

const NAME = "bench"
const POLL_MS = 10

export const open = async ({ role, variant, store, step }) => {
  if (role === "client") {
    const client = await DBOSClient.create({ systemDatabaseUrl: store, applicationName: NAME })
    return { start: (job, tag) => client.enqueue({ queueName: NAME, workflowName: job.shape }, job.steps, tag) }
  }

  let onBodyEnd = () => {}
  const durableStep = DBOS.registerStep(step, { name: "step" })
  const chain = async (steps, tag) => {
    for (let index = 0; index < steps; index++) await durableStep(index, tag)
    onBodyEnd()
  }
  const fan = async (steps) => {
    await Promise.allSettled(Array.from({ length: steps - 1 }, (_, index) => durableStep(index)))
    await durableStep(steps - 1)
    onBodyEnd()
  }
  const workflows = {
    chain: DBOS.registerWorkflow(chain, { name: "chain" }),
    fan: DBOS.registerWorkflow(fan, { name: "fan" }),
  }
  DBOS.setConfig({
    name: NAME,
    systemDatabaseUrl: store,
    systemDatabasePoolSize: 10,
    enableOTLP: false,
    logLevel: "error",
  })
  await DBOS.launch()
  if (variant === "queued") await DBOS.registerQueue(NAME, { minPollingIntervalMs: POLL_MS })
  const probe = new pg.Pool({ connectionString: store, max: 1 })

  return {
    async run({ shape, steps }, count) {
      const all = (start) => Promise.all(Array.from({ length: count }, start))
      // Called as a method, a workflow would be taken for one of a configured instance.
      const workflow = workflows[shape]
      if (variant === "direct") return all(() => workflow(steps))
      // getResult() polls for each workflow, which would slow the engine being measured.
      let left = count
      const bodiesEnded = new Promise((resolve) => (onBodyEnd = () => --left || resolve()))
      await all(() => DBOS.startWorkflow(workflow, { queueName: NAME })(steps))
      await bodiesEnded
      while ((await probe.query("SELECT FROM dbos.workflow_status WHERE status = 'PENDING' LIMIT 1")).rowCount);
    },
  }
}
