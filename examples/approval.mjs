// Publishes a file once someone approves it, and gives up if nobody answers in time.
//
//   node approval.mjs request FILE [PATIENCE]   prints the run's id, and waits
//   node approval.mjs approve RUN NAME          from another terminal
//   node approval.mjs reject RUN REASON
//   node approval.mjs wait RUN                  goes on after a Ctrl-C; the deadline has not moved
import { mkdir, readFile, writeFile } from "node:fs/promises"
import { basename } from "node:path"
import { openEngine, workflow } from "gascity-ts"
import { z } from "zod"

const publish = workflow("publish", { input: z.object({ file: z.string(), patience: z.string() }) })
  // What is published is the text that was sent for approval, whatever happens to the file meanwhile.
  .step("draft", {}, ({ input }) => readFile(input.file, "utf8"))
  .step(
    "publish",
    {
      needs: ["draft"],
      gate: {
        type: "human",
        payload: z.object({ by: z.string().min(1) }),
        timeout: ({ input }) => input.patience,
        onTimeout: "continue",
      },
    },
    async ({ input, outputs, gate }) => {
      if (!gate.payload) return `Nobody answered within ${input.patience}.`
      await mkdir("published", { recursive: true })
      await writeFile(`published/${basename(input.file)}`, outputs.draft)
      return `Published, approved by ${gate.payload.by}.`
    },
  )

const [command, subject = "", detail] = process.argv.slice(2)
const engine = await openEngine({ store: "approvals.db", workflows: [publish] })
try {
  if (command === "approve") await engine.run(subject).approve("publish", { by: detail })
  else if (command === "reject") await engine.run(subject).reject("publish", detail)
  else if (command === "request" || command === "wait") {
    const run =
      command === "wait"
        ? engine.run(subject, publish)
        : await engine.start(publish, { file: subject, patience: detail ?? "48h" })
    console.log(run.id)
    await engine.work()
    console.log((await run.result()).publish)
  } else throw new Error("Give request, approve, reject or wait.")
} catch (error) {
  console.error(String(error))
  process.exitCode = 1
} finally {
  await engine.close()
}
