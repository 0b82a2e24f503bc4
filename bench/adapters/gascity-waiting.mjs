// Workflows that wait, and that fan out under limits. No peer does these.
import { setTimeout as sleep } from "node:timers/promises"

const times = (count, make) => Promise.all(Array.from({ length: count }, (_, index) => make(index)))

export const waitingWorkflows = (workflow) => {
  const ticks = []
  const flows = {
    timer: workflow("timer")
      .sleep("wait", {}, ({ input }) => new Date(input.at))
      .step("wake", { needs: ["wait"] }, ({ input }) => Date.now() - input.at),
    sleeper: workflow("sleeper").sleep("wait", {}, "90d"),
    cron: workflow("cron").step("tick", {}, ({ vars }) => void ticks.push(Date.now() - Date.parse(vars.scheduled_at))),
    map: workflow("map").map(
      "each",
      { concurrency: 100 },
      ({ input }) => Array.from({ length: input }, (_, index) => index),
      ({ item }) => item,
    ),
    keyed: workflow("keyed").step("call", { concurrency: { limit: 5, key: ({ input }) => input } }, () => {}),
  }
  const commandsOn = (engine) => ({
    async timers({ count, spreadMs }) {
      const first = Date.now() + 2000
      const runs = await times(count, () =>
        engine.start(flows.timer, { at: Math.round(first + Math.random() * spreadMs) }),
      )
      return Promise.all(runs.map(async (run) => (await run.result()).wake))
    },
    async crons({ count, seconds }) {
      await times(count, (index) => engine.schedule(flows.cron, { name: `cron-${index}`, cron: "* * * * * *" }))
      await sleep(2000)
      ticks.length = 0
      await sleep(seconds * 1000)
      return ticks
    },
    async sleepers(count) {
      for (let left = count; left > 0; left -= 1000)
        await times(Math.min(left, 1000), () => engine.start(flows.sleeper))
    },
    map: async (count) => (await (await engine.start(flows.map, count)).result()).each.length,
    keyed: async ({ count, keys }) =>
      (await times(count, async (index) => (await engine.start(flows.keyed, index % keys)).result())).length,
  })
  return { flows: Object.values(flows), commandsOn }
}
