// Each night at three, Paris time, reports what a directory holds and what has changed in the last day.
//
//   node nightly-report.mjs DIRECTORY [CRON]
//
// It runs until it is stopped. Start several, and each night still has one report.
import { mkdir, readdir, stat, writeFile } from "node:fs/promises"
import { join } from "node:path"
import { openEngine, workflow } from "gascity-ts"
import { z } from "zod"

const DAY = 24 * 60 * 60 * 1000

const report = workflow("report", { input: z.object({ directory: z.string() }) })
  .step("measure", { retry: { maxAttempts: 3 }, timeout: "10m" }, async ({ input, vars }) => {
    // The time that the run is for, which stays the same if it starts late or is retried.
    const at = new Date(String(vars["scheduled_at"]))
    const names = await readdir(input.directory, { recursive: true })
    const entries = await Promise.all(names.map((name) => stat(join(input.directory, name))))
    const files = entries.filter((entry) => entry.isFile())
    return {
      at: at.toISOString(),
      files: files.length,
      bytes: files.reduce((sum, { size }) => sum + size, 0),
      changed: files.filter(({ mtimeMs }) => mtimeMs > at.getTime() - DAY).length,
    }
  })
  .step("write", { needs: ["measure"] }, async ({ outputs: { measure } }) => {
    const file = `reports/${measure.at.slice(0, 10)}.txt`
    await mkdir("reports", { recursive: true })
    await writeFile(file, `${measure.files} files, ${measure.bytes} bytes, ${measure.changed} changed\n`)
    console.log(`Wrote ${file}`)
  })

const [directory = ".", cron = "0 3 * * *"] = process.argv.slice(2)
const engine = await openEngine({ store: "reports.db", workflows: [report], retention: { runs: "90d" } })
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => void engine.close())

const schedule = await engine.schedule(report, { cron, timezone: "Europe/Paris", input: { directory } })
console.log(`The next report is at ${(await schedule.status()).next?.toISOString()}`)
await engine.work()
