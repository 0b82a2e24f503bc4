// A backup is a SQLite store, whatever kind it was taken from, with one more table: its label.
import { createHash } from "node:crypto"
import {
  closeSync,
  existsSync,
  fsyncSync,
  mkdirSync,
  mkdtempSync,
  openSync,
  renameSync,
  rmSync,
  statSync,
} from "node:fs"
import { dirname, join } from "node:path"
import { setImmediate as nextTurn } from "node:timers/promises"
import { Refusal, StoreError, isGcError, messageOf } from "../../base/errors.ts"
import type { Backup } from "../../city/storage/stores.ts"
import { type OpenStore, openStore, using } from "../open.ts"
import type { Database, Reader } from "../sql/database.ts"
import { lastSeq } from "../sql/events.ts"
import { APPEND_EVENTS } from "../sql/statements.ts"
import { connect, whenFree } from "../sqlite/driver.ts"
import { MEMORY } from "../sqlite/open.ts"
import { fill } from "./fill.ts"
import { census, kindOf } from "./survey.ts"
import { pages, TABLES } from "./tables.ts"
import { careOf, isDamage } from "./upkeep.ts"

/** Of every value that a restore would copy. SQLite's own check does not notice a changed one. */
const digestOf = async (database: Database, signal: AbortSignal): Promise<string> => {
  const hash = createHash("sha256")
  for (const table of TABLES)
    for await (const rows of pages(database, table)) {
      for (const row of rows) hash.update(JSON.stringify(row))
      await nextTurn(undefined, { signal })
    }
  return hash.digest("hex")
}

/** On a server, the latest commits' events have no numbers yet. They belong to the snapshot, so the copy numbers them. */
const appendUnnumbered = async (source: Reader, target: Database): Promise<void> => {
  const rows = await source.rows(
    "SELECT size, at, size, at, notable, NULL, body FROM gc_events WHERE last_seq IS NULL AND size > 0 ORDER BY last_seq, id",
  )
  if (rows.length > 0) await target.write({ guards: [], writes: [[APPEND_EVENTS, rows]] })
}

const writeDraft = async (source: Reader, name: string, draft: string, signal: AbortSignal): Promise<Backup> => {
  const at = Date.now()
  const [digest, { counts }] = await using(openStore(draft, "create"), async (copy) => {
    for (const table of TABLES)
      for await (const _ of fill(source, copy.database, table)) await nextTurn(undefined, { signal })
    await appendUnnumbered(source, copy.database)
    return [await digestOf(copy.database, signal), await census(copy)] as const
  })
  const handle = connect(draft)
  await whenFree(draft, () => {
    // Without a log it is one file, and can be read where nothing can be written.
    handle.exec("PRAGMA journal_mode = DELETE; PRAGMA synchronous = FULL; CREATE TABLE gc_backup (source, at, digest)")
    handle.prepare("INSERT INTO gc_backup VALUES (?, ?, ?)").run(name, at, digest)
  }).finally(() => handle.close())
  return { file: draft, source: name, at, counts }
}

const syncDirectory = (directory: string): void => {
  const descriptor = openSync(directory, "r")
  try {
    fsyncSync(descriptor)
  } finally {
    closeSync(descriptor)
  }
}

const refuseTaken = (file: string): void => {
  if (existsSync(file)) throw new Refusal("conflict", `${file} exists, and a backup replaces nothing. Name a new file.`)
}

/** The file gets its name only once it is whole and on the disk. */
export const takeBackup = (store: string, file: string, signal: AbortSignal): Promise<Backup> =>
  using(openStore(store, "read"), async ({ database }) => {
    if (database.name === MEMORY)
      throw new Refusal("not_found", "the store is not made yet, so there is nothing to back up.")
    refuseTaken(file)
    await lastSeq(database)
    let scratch: string | undefined
    try {
      mkdirSync(dirname(file), { recursive: true })
      const directory = (scratch = mkdtempSync(`${file}.partial-`))
      let tries = 0
      // If the connection breaks, the next snapshot is of another moment, and so starts a draft of its own.
      const taken = await database.snapshot((moment) =>
        writeDraft(moment, database.name, join(directory, `draft-${++tries}`), signal),
      )
      refuseTaken(file)
      renameSync(taken.file, file)
      syncDirectory(dirname(file))
      return { ...taken, file }
    } catch (error) {
      throw isGcError(error) ? error : new StoreError(`cannot write ${file}: ${messageOf(error)}`, error)
    } finally {
      if (scratch) rmSync(scratch, { recursive: true, force: true })
    }
  })

const readLabel = async (file: string, opened: OpenStore, signal: AbortSignal): Promise<Backup> => {
  const { database } = opened
  if ((await database.rows("SELECT 1 FROM sqlite_schema WHERE name = 'gc_backup'")).length === 0)
    throw new Refusal("invalid_argument", `${file} is not a file that "gc storage backup" made.`)
  const [label] = (await database.rows("SELECT source, at, digest FROM gc_backup")) as Array<[string, number, string]>
  const [fault] = await careOf("sqlite").faults(database)
  if (fault || label?.[2] !== (await digestOf(database, signal)))
    throw damaged(file, fault ?? "it does not match its checksum")
  return { file, source: label[0], at: label[1], counts: (await census(opened)).counts }
}

const damaged = (file: string, why: string): Refusal =>
  new Refusal("invalid_argument", `${file} is damaged, and cannot be restored: ${why}`)

/** Reads all of it, and refuses one that is damaged or newer. */
export const examineBackup = async (file: string, signal: AbortSignal): Promise<Backup> => {
  if (kindOf(file) !== "sqlite" || !statSync(file, { throwIfNoEntry: false })?.isFile())
    throw new Refusal("not_found", `there is no file ${file}.`)
  return using(openStore(file, "read"), (opened) => readLabel(file, opened, signal)).catch((error: unknown) => {
    throw isDamage(error) ? damaged(file, messageOf(error.cause)) : error
  })
}
