// Replacing what a store holds with a backup. It is done through the database, so that a connection that is still open
// sees rows change and not its file vanish.
import { existsSync, realpathSync, renameSync } from "node:fs"
import { basename } from "node:path"
import { Refusal } from "../../base/errors.ts"
import type { Restoring } from "../../city/storage/stores.ts"
import { findStore, openStore, using } from "../open.ts"
import { takeBackup } from "./backup.ts"
import { copyStore, exclusively, refuseWorkers } from "./copy.ts"
import { readMarker, writeMarker } from "./marker.ts"
import { census, infoOf, isEmpty, kindOf, liveWorkers } from "./survey.ts"
import { careOf, isDamage } from "./upkeep.ts"

const ignore = (): void => {}

/** A damaged SQLite file can be neither backed up nor emptied. It is renamed, with its log. */
const setAsideIfDamaged = async (store: string, suffix: string): Promise<string | undefined> => {
  if (kindOf(store) !== "sqlite" || !existsSync(store)) return undefined
  const isSound = await using(
    findStore(store, "read").then((opened) => opened!),
    async (opened) => {
      refuseWorkers(store, await liveWorkers(opened))
      return (await careOf("sqlite").faults(opened.database)).length === 0
    },
  ).catch((error: unknown) => (isDamage(error) ? false : Promise.reject(error)))
  if (isSound) return undefined
  const file = realpathSync(store)
  // The file goes last: a log that was left without it would be taken for the next one's.
  for (const side of ["-wal", "-shm", ""].filter((one) => existsSync(file + one)))
    renameSync(file + side, `${file}.${suffix}${side}`)
  return `${file}.${suffix}`
}

export const restoreBackup = async (
  file: string,
  store: string,
  { keepAt, kept, signal }: Restoring,
): Promise<void> => {
  const aside = await setAsideIfDamaged(store, basename(keepAt, ".db"))
  if (aside) kept(aside)
  const making = findStore(store, "create").then((opened) => opened!)
  await using(making, (target) =>
    exclusively(target.database, async () => {
      const { name } = target.database
      refuseWorkers(name, await liveWorkers(target))
      const before = await census(target)
      if (!isEmpty(before) && (await readMarker(target.database))?.proven !== false) {
        kept((await takeBackup(store, keepAt, signal)).file)
        if ((await census(target)).stamp !== before.stamp)
          throw new Refusal(
            "conflict",
            `${name} is still being written to. Stop whatever does that, and run this again.`,
          )
      }
      await using(openStore(file, "read"), async (backup) => {
        const { counts, stamp } = await census(backup)
        const source = { ...infoOf(file, backup), counts, workers: [] }
        // From here until the copy is proven, nothing else will open the store.
        await writeMarker(target.database, { source: source.name, stamp: "", proven: false })
        const hooks = { signal, planned: ignore, progressed: ignore, proven: ignore }
        await copyStore(backup, target, { source, target: infoOf(store, target), start: "restart" }, stamp, hooks)
      })
    }),
  )
}
