// Copies a paged API to contacts.json: four pages at once, and at most ten requests in any half second.
import { once } from "node:events"
import { writeFile } from "node:fs/promises"
import { createServer } from "node:http"
import { openEngine, workflow } from "gascity-ts"
import { z } from "zod"

const Page = z.object({ pages: z.int(), contacts: z.array(z.object({ id: z.int(), email: z.string() })) })

const fetchPage = async (/** @type {string} */ api, /** @type {number} */ page, /** @type {AbortSignal} */ signal) => {
  const response = await fetch(`${api}/contacts?page=${page}`, { signal })
  if (!response.ok) throw new Error(`Page ${page}: HTTP ${response.status}`)
  return Page.parse(await response.json())
}

// The name makes it one limit for both steps, in all runs and on all workers. Retries count too.
const request = { rate: { name: "crm", limit: 10, per: "500ms" }, retry: { maxAttempts: 5 }, timeout: "30s" }

const copy = workflow("import", { input: z.object({ api: z.url(), file: z.string() }) })
  .step("first", request, ({ input, signal }) => fetchPage(input.api, 1, signal))
  .map(
    "rest",
    { ...request, needs: ["first"], concurrency: 4 },
    ({ outputs }) => Array.from({ length: outputs.first.pages - 1 }, (_, index) => index + 2),
    async ({ input, item, signal, log }) => {
      const { contacts } = await fetchPage(input.api, item, signal)
      log("Page %d has %d contacts", item, contacts.length)
      return contacts
    },
  )
  .step("save", { needs: ["first", "rest"] }, async ({ input, outputs }) => {
    const contacts = [outputs.first.contacts, ...outputs.rest].flat()
    await writeFile(input.file, JSON.stringify(contacts))
    return contacts.length
  })

// The API to import from. It fails every seventh request.
let requests = 0
const server = createServer(({ url = "" }, response) => {
  if (++requests % 7 === 0) return void response.writeHead(503).end()
  const ids = Array.from({ length: 25 }, (_, index) => (Number(url.split("=")[1]) - 1) * 25 + index + 1)
  response.end(JSON.stringify({ pages: 12, contacts: ids.map((id) => ({ id, email: `user${id}@example.com` })) }))
})
await once(server.listen(0, "127.0.0.1"), "listening")
const { port } = /** @type {import("node:net").AddressInfo} */ (server.address())

const engine = await openEngine({ store: "import.db", workflows: [copy] })
await engine.work()
const run = await engine.start(copy, { api: `http://127.0.0.1:${port}`, file: "contacts.json" })
for await (const { payload } of run.events({ types: ["step.log"] })) console.log(payload["message"])
console.log(`Imported ${(await run.result()).save} contacts in ${requests} requests.`)
await engine.close()
server.close()
