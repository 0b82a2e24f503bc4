// Our engine, through its public library with default settings. A job may also have `retry`, or `toml` to be read
// from a formula file instead of being built in code.
import { join } from "node:path"
import { pathToFileURL } from "node:url"
import { nameOf, stepsOf, writeFormula } from "./gascity-formulas.mjs"
import { waitingWorkflows } from "./gascity-waiting.mjs"

export const open = async ({ role, store, jobs, concurrency, step, dir, dist, waiting }) => {
  const { loadFormula, openEngine, workflow } = await import(pathToFileURL(join(dist, "lib", "index.js")).href)

  const build = (job) =>
    stepsOf(job).reduce(
      (flow, { id, needs }, index) =>
        flow.step(id, job.retry ? { needs, retry: { maxAttempts: 3 } } : { needs }, ({ input }) =>
          step(index, input.tag),
        ),
      workflow(nameOf(job)),
    )
  const files = new Map(jobs.filter((job) => job.toml).map((job) => [nameOf(job), writeFormula(dir, job)]))
  const load = async (job) => {
    const handlers = stepsOf(job).map(({ id }, index) => [id, () => step(index)])
    return (await loadFormula(files.get(nameOf(job)))).handle(Object.fromEntries(handlers))
  }
  const flows = new Map()
  for (const job of jobs) flows.set(nameOf(job), job.toml ? await load(job) : build(job))

  const extra = waiting ? waitingWorkflows(workflow) : undefined
  const engine = await openEngine({ store, workflows: [...flows.values(), ...(extra?.flows ?? [])] })
  if (role === "worker") await engine.work({ concurrency })

  const start = (job, tag) => engine.start(flows.get(nameOf(job)), tag ? { tag } : {})
  return {
    start,
    waiting: extra?.commandsOn(engine),
    run: (job, count) => Promise.all(Array.from({ length: count }, async () => (await start(job)).result())),
    // From the file to the plan. The second half is what `start` does before it writes, and has no public name.
    compile: async (job) => (await loadFormula(files.get(nameOf(job))))[Symbol.for("gascity/definition")]().prepare({}),
    close: () => engine.close(),
  }
}
