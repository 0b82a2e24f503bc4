// What `bd config set`, `bd remember` and `bd import` keep. Each is one record for one prefix: a city's, or a rig's.
import { Refusal } from "../../base/errors.ts"
import { checkSize } from "../../base/json.ts"
import type { Draft } from "../ledger/draft.ts"
import { findOwn, ownOf, putOwn } from "../own.ts"
import type { StoreService } from "../store.ts"

export type Book = "config" | "memories" | "imports"

/** Sorted by key. */
export type Entries = ReadonlyArray<readonly [key: string, value: string]>

const recordId = (book: Book, prefix: string): string => `gc:bd-${book}:${prefix}`

export const readEntries = async (store: StoreService, book: Book, prefix: string): Promise<Entries> => {
  const [record] = await store.beads([recordId(book, prefix)])
  return record ? ownOf<Entries>(record).state : []
}

export const findEntry = (draft: Draft, book: Book, prefix: string, key: string): string | undefined =>
  findOwn<Entries>(draft, recordId(book, prefix))?.state.find(([other]) => other === key)?.[1]

/** Sets an entry or, with no value, removes it. Gives the value that it had. */
export const putEntry = (
  draft: Draft,
  book: Book,
  prefix: string,
  key: string,
  value: string | undefined,
): string | undefined => {
  if (key.trim() === "") throw new Refusal("invalid_argument", "The key is empty.")
  const id = recordId(book, prefix)
  const entries = new Map(findOwn<Entries>(draft, id)?.state)
  const before = entries.get(key)
  if (before === value) return before
  if (value === undefined) entries.delete(key)
  else entries.set(key, value)
  const state = [...entries].sort(([a], [b]) => (a < b ? -1 : 1))
  checkSize(`The whole of the ${book}`, JSON.stringify(state))
  putOwn(draft, `gc:bd-${book}`, { id, state, alarm: null })
  return before
}
