// Has an agent rewrite a script until the script runs, and tells it each time what went wrong.
//
//   node fix.mjs SCRIPT [AGENT...]
//
// AGENT is any command that reads a prompt and prints the new script. What it writes is run, with your rights.
import { execFile } from "node:child_process"
import { readFile, writeFile } from "node:fs/promises"
import { fileURLToPath } from "node:url"
import { promisify } from "node:util"
import { openEngine, workflow } from "gascity-ts"
import { z } from "zod"

const exec = promisify(execFile)

const fix = workflow("fix", { input: z.object({ script: z.string(), agent: z.string(), args: z.array(z.string()) }) })
  // `retry` is for an agent that crashes or hangs, and `check` for one that answers wrongly.
  .step("edit", { retry: { maxAttempts: 3 }, timeout: "10m" }, async ({ input, feedback, iteration, signal }) => {
    const source = await readFile(input.script, "utf8")
    const asking = exec(input.agent, input.args, { signal })
    asking.child.stdin?.end(`Fix this script, and print only the result.\n${feedback ?? ""}\n--- script ---\n${source}`)
    await writeFile(input.script, (await asking).stdout)
    return { rounds: iteration }
  })
  .check({ maxAttempts: 5 }, ({ input, signal }) =>
    exec(process.execPath, [input.script], { signal, timeout: 60_000 }).then(
      () => true,
      (error) => `It failed: ${String(error)}`,
    ),
  )

const [script, ...command] = process.argv.slice(2)
if (!script) throw new Error("Usage: node fix.mjs SCRIPT [AGENT...]")
const [agent = process.execPath, ...args] = command
if (command.length === 0) args.push(fileURLToPath(new URL("importer.mjs", import.meta.url)))

const engine = await openEngine({ store: "fixes.db", workflows: [fix] })
try {
  await engine.work()
  const run = await engine.start(fix, { script, agent, args })
  console.log(`${script} runs after ${(await run.result()).edit.rounds} rounds.`)
} finally {
  await engine.close()
}
