// Run any number of these, on any machines that can reach the database.
import { openEngine } from "gascity-ts"
import { fulfil, pool, report } from "./workflows.mjs"

const engine = await openEngine({ store: pool, workflows: [fulfil, report] })
await engine.work({ concurrency: 20 })
process.once("SIGTERM", () => void engine.close().then(() => pool.end()))
console.log("Working")
