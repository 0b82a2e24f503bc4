// Shared by the service, which starts these, and the workers, which do their steps.
import { HardFailure, workflow } from "gascity-ts"
import pg from "pg"
import { z } from "zod"

if (!process.env.DATABASE_URL) throw new Error("Set DATABASE_URL to a PostgreSQL database.")

export const pool = new pg.Pool({ connectionString: process.env.DATABASE_URL })
// Without a listener, a connection that breaks between two queries would end the process.
pool.on("connect", (client) => client.on("error", console.error))

export const Order = z.object({ id: z.string().min(1).max(100), cents: z.int32().positive() })

export const fulfil = workflow("fulfil", { input: Order })
  .step("charge", { retry: { maxAttempts: 5 } }, async ({ input, idempotencyKey }) => {
    if (input.cents > 100_000) throw new HardFailure("The card was declined.")
    // A step may run again after a crash. Its key makes the second charge the same one.
    await pool.query("INSERT INTO charges VALUES ($1, $2) ON CONFLICT DO NOTHING", [idempotencyKey, input.cents])
    return idempotencyKey
  })
  .step("ship", { needs: ["charge"], retry: { maxAttempts: 5 } }, async ({ input }) => {
    await pool.query("UPDATE orders SET shipped = true WHERE id = $1", [input.id])
  })

export const report = workflow("report").step("revenue", {}, async () => {
  /** @type {pg.QueryResult<{ cents: string }>} */
  const { rows } = await pool.query("SELECT coalesce(sum(cents), 0) AS cents FROM charges")
  return Number(rows[0]?.cents)
})
