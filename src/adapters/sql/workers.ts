// Who is working. Leases are by the database's clock, so the workers' own clocks need not agree.
import { type Peer, type QueueService, type Skills } from "../../queue/queue.ts"
import type { Database } from "./database.ts"
import { Standing } from "./standing.ts"

/** Once a server is back, its workers have this long to take their locks and renew their leases again. */
const RESTART_GRACE_MS = 3000
/** A lock on a server also goes with a broken connection, which a live worker mends sooner than this. */
const RECONNECT_GRACE_MS = 400

type Worker = [id: string, sinceSeen: number, leaseLeft: number]

/** `reservers` lists the workers that the queue has reserved jobs for. */
export const workerTable = (
  database: Database,
  reservers: () => Promise<Array<string>>,
): Pick<QueueService, "join" | "crew" | "peers" | "forget"> => {
  const { now, upsert } = database.dialect
  const freeSince = new Map<string, number>()
  const standings = new Map<string, Standing>()

  /** What kept the judge from the store may have kept its peers away too, so they get time to come back. */
  const stateOf = async (
    [id, sinceSeen, leaseLeft]: Worker,
    uptime: number | undefined,
    judge: Standing | undefined,
  ): Promise<Peer["state"]> => {
    const calm = (): number => performance.now() - (judge?.lapsedAt() ?? -Infinity)
    const back = uptime === undefined ? Infinity : Math.min(uptime, calm())
    if (back < RESTART_GRACE_MS && sinceSeen > back) {
      freeSince.delete(id)
      return "live"
    }
    if (await database.isHeld(id)) {
      freeSince.delete(id)
      return leaseLeft > 0 || calm() < (judge?.beatMs ?? 0) + RECONNECT_GRACE_MS ? "live" : "silent"
    }
    if (uptime === undefined) return "dead"
    if (!freeSince.has(id)) freeSince.set(id, performance.now())
    return performance.now() - freeSince.get(id)! >= RECONNECT_GRACE_MS ? "dead" : "live"
  }

  /** A worker that was wrongly taken for dead may go on to claim more, and die, before it is on record again. */
  const adoptUnlisted = async (listed: ReadonlyArray<Worker>, exceptId: string): Promise<Array<Worker>> => {
    const holders = await database.rows(
      "SELECT DISTINCT holder FROM gc_beads WHERE phase = 'claimed' AND holder IS NOT NULL",
    )
    const ids = new Set([...(holders.flat() as Array<string>), ...(await reservers())])
    for (const id of [exceptId, ...listed.map(([known]) => known)]) ids.delete(id)
    for (const id of ids) await enrol(id, RESTART_GRACE_MS)
    return [...ids].map((id) => [id, 0, RESTART_GRACE_MS])
  }

  const enrol = (id: string, leaseMs: number, skills: Skills = {}): Promise<void> =>
    database.execute(
      `INSERT INTO gc_workers (id, seen_at, lease_until, skills) VALUES (?, ${now}, ${now} + ?, ?) ${upsert("id", ["seen_at", "lease_until", "skills"])}`,
      [id, leaseMs, JSON.stringify(skills)],
    )

  return {
    async join(id, leaseMs, skills) {
      const standing = new Standing(leaseMs)
      const renew = (): Promise<void> => standing.renew(() => enrol(id, leaseMs, skills))
      // The lock comes before the row, or a peer could take this worker for dead. A failed renewal waits for the next.
      const release = await database.hold(id, (held) => {
        standing.shaken()
        if (held) renew().catch(() => {})
      })
      try {
        await renew()
      } catch (error) {
        await release()
        throw error
      }
      standings.set(id, standing)
      return { renew, lapsedAt: () => standing.lapsedAt(), leave: () => (standings.delete(id), release()) }
    },
    async crew() {
      const workers = await database.rows(`SELECT id, skills FROM gc_workers WHERE lease_until > ${now}`)
      const crew: Array<Skills> = []
      for (const [id, skills] of workers as Array<[string, string]>)
        if (standings.has(id) || (await database.isHeld(id))) crew.push(JSON.parse(skills) as Skills)
      return crew
    },
    async peers(exceptId, thorough) {
      const sql = `SELECT id, ${now} - seen_at, lease_until - ${now} FROM gc_workers WHERE id <> ?`
      const workers = (await database.rows(sql, [exceptId])) as Array<Worker>
      if (thorough) workers.push(...(await adoptUnlisted(workers, exceptId)))
      for (const id of freeSince.keys()) if (!workers.some(([known]) => known === id)) freeSince.delete(id)
      const uptime = workers.length > 0 ? await database.uptime?.() : undefined
      const peers: Array<Peer> = []
      for (const worker of workers)
        peers.push({ id: worker[0], state: await stateOf(worker, uptime, standings.get(exceptId)) })
      return peers
    },
    async forget(id) {
      await database.execute("DELETE FROM gc_workers WHERE id = ?", [id])
      await database.discard(id)
    },
  }
}
