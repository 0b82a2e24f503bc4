// The benchmark. README.md has the method, and `npm run bench -- --help` the options.
import { contestantsFor } from "./contestants.mjs"
import { buildPackage, installSkippedDrivers } from "./harness/build.mjs"
import { openDatabases } from "./harness/databases.mjs"
import { describeMachine } from "./harness/machine.mjs"
import { createSampler } from "./harness/sampler.mjs"
import { withScope } from "./harness/scope.mjs"
import { readOptions, USAGE } from "./options.mjs"
import { caveatsOf } from "./report/caveats.mjs"
import { scoreRow } from "./report/score.mjs"
import { renderReport } from "./report/table.mjs"
import { selectRows } from "./rows.mjs"

const run = (options) =>
  withScope(async (defer) => {
    const rows = selectRows(options)
    // Servers and temporary files are released on the way out, so a signal unwinds rather than exits.
    const interrupt = new AbortController()
    for (const name of ["SIGINT", "SIGTERM"]) process.on(name, () => interrupt.abort(new Error("Interrupted.")))

    const machine = describeMachine()
    const dist = options.dist ?? buildPackage(defer)
    installSkippedDrivers()
    const databases = openDatabases(defer)
    const sampler = createSampler({ ...options, dist, databases, signal: interrupt.signal })
    const contestants = contestantsFor(options)
    const results = []
    for (const row of rows) results.push(await scoreRow(row, contestants, sampler.sample))

    const { store, size, reps, delayMs } = options
    const notes = [...caveatsOf(options), ...sampler.notes]
    const report = { store, size, reps, delayMs, ...machine, servers: databases.versions, rows: results, notes }
    console.log(options.json ? JSON.stringify(report, null, 2) : renderReport(report))
    if (sampler.hasFailed()) process.exitCode = 1
  })

try {
  const options = readOptions(process.argv.slice(2))
  if (options.help) console.log(USAGE)
  else await run(options)
} catch (error) {
  console.error(`bench: ${error.message}`)
  process.exitCode = 1
}
