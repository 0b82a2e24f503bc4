// Takes orders over HTTP. It starts runs and reads them, and does none of their steps.
import { createServer } from "node:http"
import { json } from "node:stream/consumers"
import { openEngine, Refusal } from "gascity-ts"
import { fulfil, Order, pool, report } from "./workflows.mjs"

await pool.query(`
  CREATE TABLE IF NOT EXISTS orders (id text PRIMARY KEY, cents int NOT NULL, shipped boolean NOT NULL DEFAULT false);
  CREATE TABLE IF NOT EXISTS charges (key text PRIMARY KEY, cents int NOT NULL)`)
const engine = await openEngine({ store: pool, workflows: [fulfil, report] })

/**
 * The order and its run are stored together or not at all. The same order sent again gives the same run.
 * @param {import("zod").infer<typeof Order>} order
 */
const placeOrder = async (order) => {
  const client = await pool.connect()
  try {
    await client.query("BEGIN")
    await client.query("INSERT INTO orders VALUES ($1, $2) ON CONFLICT DO NOTHING", [order.id, order.cents])
    const run = await engine.start(fulfil, order, { key: order.id, transaction: client })
    await client.query("COMMIT")
    return run.id
  } catch (error) {
    await client.query("ROLLBACK")
    throw error
  } finally {
    client.release()
  }
}

/**
 * @param {import("node:http").IncomingMessage} request
 * @returns {Promise<[status: number, body: unknown]>}
 */
const answer = async (request) => {
  const route = `${request.method} ${request.url}`
  if (route === "POST /orders") {
    const order = Order.safeParse(await json(request).catch(() => undefined))
    return order.success ? [202, { run: await placeOrder(order.data) }] : [400, { error: order.error.issues }]
  }
  if (route === "POST /reports") return [200, await (await engine.start(report)).result()]
  if (route.startsWith("GET /runs/")) return [200, await engine.run(route.slice("GET /runs/".length)).status()]
  return [404, { error: "No such route." }]
}

/**
 * @param {unknown} error
 * @returns {[status: number, body: unknown]}
 */
const explain = (error) => {
  if (error instanceof Refusal) return [error.code === "not_found" ? 404 : 409, { error: error.message }]
  console.error(error)
  return [500, { error: "Try again later." }]
}

const server = createServer((request, response) => {
  void answer(request)
    .catch(explain)
    .then(([status, body]) =>
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body)),
    )
})
server.listen(Number(process.env.PORT ?? 3000), "127.0.0.1", () => {
  console.log(`Listening on http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}`)
})
process.once("SIGTERM", () => {
  server.close()
  void engine.close().then(() => pool.end())
})
