import { join } from "node:path"
import { makeDirectory } from "./city.ts"

export interface StoreKind {
  readonly name: string
  /** The address of a new, empty store, which is removed when the test ends. */
  readonly fresh: () => Promise<string>
}

/** Every kind of store. Tests of the engine's guarantees run on each. */
export const STORES: ReadonlyArray<StoreKind> = [
  { name: "SQLite", fresh: async () => join(makeDirectory().path, "runs.db") },
]
