// Chooses the adapters for a store. Each driver is loaded only when it is used.
import type { Pool } from "pg"
import { Refusal, StoreError } from "../base/errors.ts"
import type { StoreSource } from "../engine/store.ts"
import type { QueueService } from "../queue/queue.ts"
import type { Access, Database } from "./sql/database.ts"
import { tableQueue } from "./sql/queue.ts"
import { openSqlite } from "./sqlite/database.ts"
import { type Handle, isHandle } from "./sqlite/driver.ts"
import { MEMORY } from "./sqlite/open.ts"

export interface OpenStore {
  readonly database: Database
  readonly queue: QueueService
}

const withTable = (database: Database): OpenStore => ({ database, queue: tableQueue(database) })

const postgres = async (source: string | Pool, access: Access): Promise<OpenStore | undefined> => {
  const [{ openPostgres }, { graphileQueue }] = await Promise.all([
    import("./postgres/database.ts"),
    import("./postgres/queue.ts"),
  ])
  const opened = await openPostgres(source, access)
  return opened && { database: opened.database, queue: graphileQueue(opened) }
}

const mysql = async (url: string, access: Access): Promise<OpenStore | undefined> => {
  const database = await (await import("./mysql/database.ts")).openMysql(url, access)
  return database && withTable(database)
}

const sqlite = async (source: string | Handle, access: Access): Promise<OpenStore> =>
  withTable(await openSqlite(source, access))

/** Undefined for a server that has no store, if `access` makes none. It opens an unfinished copy too. */
export const findStore = (source: StoreSource, access: Access): Promise<OpenStore | undefined> => {
  if (isHandle(source)) return sqlite(source, access)
  if (typeof source === "object" && source !== null && "totalCount" in source) return postgres(source as Pool, access)
  // What only looks like a URL is never taken for a file: its name would hold the password.
  const scheme =
    typeof source === "string" && source !== ""
      ? (/^\W*([a-z][\w+.-]+):|:\/\/|\bpassword\s*=/i.exec(source)?.[0] ?? "")
      : undefined
  if (scheme === "" || source === MEMORY) return sqlite(source as string, access)
  if (/^postgres(ql)?:$/i.test(scheme ?? "")) return postgres(source as string, access)
  if (/^(mysql|mariadb):$/i.test(scheme ?? "")) return mysql(source as string, access)
  throw new Refusal(
    "invalid_argument",
    'The store must be a postgres:// or mysql:// URL, the path of a SQLite file, or ":memory:".',
  )
}

/** Its runs would lack steps, and a worker would do again what the source has done. */
const refuseUnfinished = async (database: Database): Promise<void> => {
  const [copy] = await database.rows("SELECT source FROM gc_copy WHERE proven = 0")
  if (!copy) return
  throw new StoreError(
    `The store ${database.name} is an unfinished copy of ${copy[0]}. To finish it, run "gc storage migrate" there again or, if that is a backup, "gc storage restore".`,
  )
}

export const openStore = async (source: StoreSource, access: Access): Promise<OpenStore> => {
  const opened = (await findStore(source, access)) ?? (await sqlite(MEMORY, access))
  await refuseUnfinished(opened.database).catch((error: unknown) =>
    opened.database.close().then(() => Promise.reject(error)),
  )
  return opened
}

/** Closes it afterwards. */
export const using = async <A>(opening: Promise<OpenStore>, body: (opened: OpenStore) => Promise<A>): Promise<A> => {
  const opened = await opening
  try {
    return await body(opened)
  } finally {
    await opened.database.close()
  }
}
