// One of the three workers.
import { appendFileSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { openEngine } from "../../src/index.ts"
import { loadWorkload } from "./workload.ts"

process.on("disconnect", () => process.exit())
const [dir, store] = process.argv.slice(2) as [string, string]
const warn = (message: string): void => appendFileSync(join(dir, "warnings.log"), `${process.pid} ${message}\n`)
const { graphs, batch } = await loadWorkload(dir, JSON.parse(readFileSync(join(dir, "graphs.json"), "utf8")))

// A store that is down cannot be opened. This stands in for the supervisor that would start the process again.
const open = (): ReturnType<typeof openEngine> =>
  openEngine({ store, workflows: [...graphs, batch], logger: { warn } }).catch(() =>
    new Promise((resolve) => setTimeout(resolve, 100)).then(open),
  )

// Shorter than most freezes, so that a frozen worker loses its steps.
await (await open()).work({ concurrency: 10, leaseMs: 1500 })
process.send!("working")
