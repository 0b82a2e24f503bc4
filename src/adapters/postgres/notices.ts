// Waking other processes with NOTIFY.
import pg, { type Pool } from "pg"
import { settlesWithin, systemClock } from "../../base/clock.ts"
import { StoreError } from "../../base/errors.ts"
import { orderedId } from "../../base/ids.ts"
import type { News } from "../sql/database.ts"
import { type Line, Sentinel } from "../sql/sentinel.ts"
import { query } from "./client.ts"
import { CHANNEL } from "./routine.ts"

/** Commits that only followers of events care about share a notice this often: each notice wakes every listener. */
const QUIET_MS = 50
const ECHO_MS = 5000
/** Until a notice is known to arrive, which behind a transaction pooler is never, listeners look this often. */
const DEAF_POLL_MS = 500

export const LOCK_KEY = "hashtextextended(?, 0)"

export class Notices {
  readonly sentinel: Sentinel = new Sentinel((lost) => this.connect(lost))
  private readonly id = orderedId("sender")
  private readonly pool: Pool
  private readonly explain: (error: unknown) => Error
  private readonly listeners = new Set<(notable: boolean) => void>()
  private debts = 0
  private sentAt = -Infinity
  private owed: NodeJS.Timeout | undefined

  constructor(pool: Pool, explain: Notices["explain"]) {
    this.pool = pool
    this.explain = explain
  }

  /** The notice for a commit to send, if it is to send one. */
  for(news: News | undefined): string | null {
    if (news === undefined || (news === "events" && performance.now() - this.sentAt < QUIET_MS)) return null
    this.sentAt = performance.now()
    return `${news} ${this.debts} ${this.id}`
  }

  /** After a commit: one that sent no notice is owed one, unless a later commit sends one first. */
  committed(news: News | undefined, notice: string | null): void {
    // A notice does not speak for a commit that ended while its own was under way.
    if (notice?.split(" ")[1] === String(this.debts)) this.forgive()
    if (notice !== null || !news) return
    this.debts++
    this.owed ??= setTimeout(() => void this.pay(), 2 * QUIET_MS)
  }

  /** By default it is not marked as ours, so that this process's other workers hear it too. */
  async send(notice = "jobs"): Promise<void> {
    await query(this.pool, "SELECT pg_notify(?, ?)", [CHANNEL, notice])
  }

  subscribe(listener: (notable: boolean) => void): () => void {
    this.listeners.add(listener)
    this.sentinel.listen()
    return () => this.listeners.delete(listener)
  }

  async close(): Promise<void> {
    await Promise.all([this.owed && this.pay(), this.sentinel.close()])
  }

  private wake(): void {
    for (const listener of this.listeners) listener(true)
  }

  private forgive(): void {
    clearTimeout(this.owed)
    this.owed = undefined
  }

  /** If this fails, listeners have lost their connections too, and will look when they have them again. */
  private pay(): Promise<void> {
    this.forgive()
    return this.send(`events ${this.id}`).catch(() => {})
  }

  private async connect(lost: () => void): Promise<Line> {
    const client = new pg.Client({ ...this.pool.options, password: this.pool.options.password, keepAlive: true })
    const echo = `echo ${this.id}`
    let heard!: () => void
    const echoed = new Promise<void>((resolve) => (heard = resolve))
    const ended = new Promise<void>((resolve) => client.on("end", resolve))
    client.on("error", lost).on("end", lost)
    client.on("notification", ({ payload = "" }) => {
      if (payload === echo) heard()
      if (payload.startsWith("echo") || payload.endsWith(this.id)) return
      for (const listener of this.listeners) listener(payload.startsWith("notable"))
    })
    const ask = (sql: string, name: string): Promise<unknown> =>
      query(client, sql, [name]).then(
        (rows) => rows[0]![0],
        (error: unknown) => Promise.reject(this.explain(error)),
      )
    try {
      await client.connect()
      await client.query(`LISTEN ${CHANNEL}`)
    } catch (error) {
      await client.end().catch(() => {})
      throw this.explain(error)
    }
    // Anything may have happened while nobody was listening.
    this.wake()
    const call = (): Promise<void> => this.send(echo).catch((error: unknown) => Promise.reject(this.explain(error)))
    const poll = setInterval(() => this.wake(), DEAF_POLL_MS)
    let proven = false
    void echoed.then(() => ((proven = true), clearInterval(poll)))
    call().catch(() => {})
    return {
      lock: async (name) => {
        // Behind a transaction pooler the lock would belong to a stranger's session, and notices would not arrive.
        if (!proven) await call().then(() => settlesWithin(systemClock, ECHO_MS, Promise.race([echoed, ended])))
        // A broken connection, or a blocked event loop, must not be taken for a pooler.
        if (!proven) await ask("SELECT ?::text", name)
        if (!proven) throw new StoreError(NEEDS_SESSION)
        if (!(await ask(`SELECT pg_try_advisory_lock(${LOCK_KEY})`, name)))
          throw new StoreError(`The lock of ${name} is taken.`)
      },
      unlock: async (name) => {
        await ask(`SELECT pg_advisory_unlock(${LOCK_KEY})`, name)
      },
      close: () => (clearInterval(poll), client.end()),
    }
  }
}

const NEEDS_SESSION =
  "A worker needs a PostgreSQL session of its own, for LISTEN and a lock, and this URL seems to lead to a transaction " +
  "pooler. Give workers the server's own address, or a pooler's in session mode. Starting runs works through either."
