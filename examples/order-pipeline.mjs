// Reserves stock, charges and ships. If a step fails, what the earlier ones did is undone.
// Directories under shop/ stand in for the warehouse, the bank and the carrier.
import { mkdir, rm, writeFile } from "node:fs/promises"
import { HardFailure, openEngine, RunFailed, workflow } from "gascity-ts"
import { z } from "zod"

const Order = z.object({ id: z.string().regex(/^\w+$/), cents: z.int().positive(), country: z.string() })

/** Writing the same record twice changes nothing, so a step may safely run again after a crash. */
const record = async (/** @type {string} */ book, /** @type {string} */ id, /** @type {unknown} */ value) => {
  await mkdir(`shop/${book}`, { recursive: true })
  await writeFile(`shop/${book}/${id}`, JSON.stringify(value))
  return `shop/${book}/${id}`
}

const retry = { maxAttempts: 5 }

const fulfil = workflow("fulfil", { input: Order })
  .step("reserve", { retry }, ({ input }) => record("reserved", input.id, input))
  .step("charge", { needs: ["reserve"], retry }, ({ input }) => {
    if (input.cents > 100_000) throw new HardFailure("The card was declined.")
    return record("charges", input.id, input.cents)
  })
  .step("ship", { needs: ["charge"], retry }, ({ input }) => {
    if (!["FR", "DE"].includes(input.country)) throw new HardFailure(`No carrier goes to ${input.country}.`)
    return record("labels", input.id, input.country)
  })
  .step(
    "refund",
    { needs: ["charge", "ship"], when: "failed", if: ({ outputs }) => outputs.charge !== undefined, retry },
    ({ input }) => record("refunds", input.id, input.cents),
  )
  .finally("release", { retry }, async ({ input, outputs }) => {
    if (outputs.ship === undefined) await rm(`shop/reserved/${input.id}`, { force: true })
  })

const engine = await openEngine({ store: "shop.db", workflows: [fulfil] })
await engine.work()

for (const order of [
  { id: "A1", cents: 1250, country: "FR" },
  { id: "A2", cents: 999_999, country: "FR" },
  { id: "A3", cents: 4000, country: "AQ" },
]) {
  // With the key, running this program again charges nobody twice.
  const run = await engine.start(fulfil, order, { key: order.id })
  try {
    console.log(`${order.id} shipped: ${(await run.result()).ship}`)
  } catch (error) {
    if (!(error instanceof RunFailed)) throw error
    console.log(`${order.id} failed at ${error.step}: ${error.reason}`)
  }
}
await engine.close()
