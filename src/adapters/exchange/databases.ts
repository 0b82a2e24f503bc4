// The Databases service. The MySQL driver is loaded only to read a server.
import type { DatabasesService } from "../../city/exchange/databases.ts"
import { openStore } from "../open.ts"
import { Address } from "../sql/address.ts"

const PAGE = 500

export const sqlDatabases: DatabasesService = {
  nameOf: (url) => new Address(url).name,
  async *readBeads(url) {
    yield* (await import("./beads-database.ts")).readBeadsDatabase(url)
  },
  async *beadIds(store) {
    const { database } = await openStore(store, "read")
    try {
      for (let after = ""; ;) {
        const rows = await database.rows("SELECT id FROM gc_beads WHERE id > ? ORDER BY id LIMIT ?", [after, PAGE])
        const ids = rows.flat() as Array<string>
        if (ids.length === 0) return
        yield ids
        after = ids.at(-1)!
      }
    } finally {
      await database.close()
    }
  },
}
