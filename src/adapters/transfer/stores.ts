// The Stores service, on any SQL database.
import type { Plan, StoresService, StoreStatus } from "../../city/storage/stores.ts"
import { findStore, type OpenStore, openStore, using } from "../open.ts"
import { MEMORY } from "../sqlite/open.ts"
import { examineBackup, takeBackup } from "./backup.ts"
import { copyStore, exclusively, refuseWorkers } from "./copy.ts"
import { decideStart, readMarker } from "./marker.ts"
import { restoreBackup } from "./restore.ts"
import { census, infoOf, kindOf, liveWorkers } from "./survey.ts"
import { careOf, faultsIn, holdLog, isDamage } from "./upkeep.ts"

/** Unlike a source, it may be an unfinished copy. */
const openTarget = async (store: string, access: "read" | "create"): Promise<OpenStore> =>
  (await findStore(store, access)) ?? openStore(MEMORY, access)

interface Surveyed {
  readonly status: StoreStatus
  readonly stamp: string
}

const survey = async (store: string, opened: OpenStore): Promise<Surveyed> => {
  const workers = await liveWorkers(opened)
  const { counts, stamp } = await census(opened)
  return { status: { ...infoOf(store, opened), counts, workers }, stamp }
}

const planFor = async ({ status, stamp }: Surveyed, store: string, opened: OpenStore): Promise<Plan> => {
  const target = infoOf(store, opened)
  const contents = { ...target, ...(await census(opened)) }
  const start = decideStart({ ...status, stamp }, contents, await readMarker(opened.database))
  // It would take jobs from a copy that is half made.
  refuseWorkers(target.name, await liveWorkers(opened))
  return { source: status, target, start }
}

const lookAhead = (source: Surveyed, target: string): Promise<Plan> =>
  using(openTarget(target, "read"), (opened) => planFor(source, target, opened))

export const sqlStores: StoresService = {
  ping: (store) =>
    using(openStore(store, "read"), async (opened) => {
      await opened.database.rows("SELECT 1 FROM gc_beads LIMIT 1")
      return infoOf(store, opened)
    }),
  status: (store) => using(openStore(store, "read"), async (opened) => (await survey(store, opened)).status),
  routes: (store) =>
    using(openStore(store, "read"), async ({ database }) =>
      (await database.rows("SELECT DISTINCT route FROM gc_beads WHERE phase = 'ready'")).map(String),
    ),
  preserve: holdLog,
  verify: (store) =>
    using(openStore(store, "read"), ({ database }) =>
      faultsIn(database, database.name === MEMORY ? "sqlite" : kindOf(store)),
    ).catch((error: unknown) => (isDamage(error) ? [error.message] : Promise.reject(error))),
  size: (store) => using(openStore(store, "read"), ({ database }) => careOf(kindOf(store)).size(database)),
  compact: (store) => using(openStore(store, "update"), ({ database }) => careOf(kindOf(store)).compact(database)),
  backup: takeBackup,
  examine: examineBackup,
  restore: restoreBackup,
  plan: (source, target) =>
    using(openStore(source, "read"), async (opened) => lookAhead(await survey(source, opened), target)),
  copy: (source, target, hooks) =>
    using(openStore(source, "read"), async (from) => {
      const surveyed = await survey(source, from)
      // Before the target is made, so that a refusal leaves nothing behind. It is planned again under the lock.
      await lookAhead(surveyed, target)
      refuseWorkers(surveyed.status.name, surveyed.status.workers)
      return using(openTarget(target, "create"), (to) =>
        exclusively(to.database, async () => {
          const plan = await planFor(surveyed, target, to)
          hooks.planned(plan)
          await copyStore(from, to, plan, surveyed.stamp, hooks)
          return plan
        }),
      )
    }),
}
