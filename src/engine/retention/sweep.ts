// One pass over the store, in short queries and small commits, with a turn for other work between each two.
import { rm } from "node:fs/promises"
import { basename, join } from "node:path"
import { setImmediate as nextTurn } from "node:timers/promises"
import { messageOf } from "../../base/errors.ts"
import type { Logger } from "../../base/logger.ts"
import type { Bead } from "../bead.ts"
import type { Committer } from "../ledger/committer.ts"
import type { Run } from "../run.ts"
import { expire } from "./expire.ts"
import { sparingLatest } from "./latest.ts"
import { FOREVER, kindOf, policyOf, type Retention } from "./policy.ts"

const ACTOR = "retention"
/** A commit passes this only for a single run. */
const BEADS_PER_COMMIT = 200

export const batchesOf = (heads: ReadonlyArray<Bead>): Array<Array<string>> => {
  const batches: Array<Array<string>> = []
  let room = 0
  for (const { id, size } of heads) {
    if (size >= room) [batches[batches.length], room] = [[], BEADS_PER_COMMIT]
    batches.at(-1)!.push(id)
    room -= size + 1
  }
  return batches
}

const removeFiles = async ({ id, settings: { place } }: Run, logger: Logger): Promise<void> => {
  if (place.city === undefined || basename(id) !== id) return
  await rm(join(place.city, ".gc", "molecules", id), { recursive: true, force: true }).catch((error: unknown) =>
    logger.warn(`Run ${id} was deleted, but its files could not be: ${messageOf(error)}`),
  )
}

export const sweep = async (
  committer: Committer,
  told: Retention,
  logger: Logger,
  signal: AbortSignal,
): Promise<void> => {
  const { store, clock } = committer
  const policy = await committer.submit(ACTOR, (draft) => policyOf(draft, told))
  const pause = (): Promise<void> => nextTurn(undefined, { signal })
  for (const kind of ["ephemeral", "wisps", "runs", "beads"] as const) {
    if (policy[kind] === FOREVER) continue
    const spare = sparingLatest()
    for await (const ids of store.closedBefore(kind, clock.now() - policy[kind])) {
      await pause()
      const found = ids.length === 0 ? [] : await store.beads(ids)
      const heads = found.filter((head) => kindOf(head) === kind)
      for (const batch of batchesOf(heads.flatMap(spare))) {
        const runs = await committer.submit(ACTOR, (draft) => expire(draft, batch, policyOf(draft, told)))
        for (const run of runs) await removeFiles(run, logger)
        await pause()
      }
    }
  }
  const cutoff = clock.now() - policy.events
  while (policy.events !== FOREVER && (await store.pruneEvents(cutoff))) await pause()
}
