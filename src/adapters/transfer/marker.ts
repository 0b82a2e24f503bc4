// A target's record of whose copy it is. It is written before the first row, and until it says that the copy is
// proven, nothing else will open the store.
import { Refusal } from "../../base/errors.ts"
import type { Start } from "../../city/storage/stores.ts"
import type { Database } from "../sql/database.ts"
import { type Census, isEmpty } from "./survey.ts"

export interface Marker {
  /** The source's name. */
  readonly source: string
  /** The source's stamp when the copy began. */
  readonly stamp: string
  readonly proven: boolean
}

export const readMarker = async (database: Database): Promise<Marker | undefined> => {
  const [row] = (await database.rows("SELECT source, stamp, proven FROM gc_copy")) as Array<[string, string, number]>
  return row && { source: row[0], stamp: row[1], proven: row[2] === 1 }
}

export const writeMarker = (database: Database, { source, stamp, proven }: Marker): Promise<void> =>
  database.execute(
    `INSERT INTO gc_copy (id, source, stamp, proven) VALUES (1, ?, ?, ?) ${database.dialect.upsert("id", ["source", "stamp", "proven"])}`,
    [source, stamp, Number(proven)],
  )

type Side = Census & { readonly name: string }

/** Only an unfinished copy of this same source is ever discarded: a finished one may be all that is left of a store. */
export const decideStart = (source: Side, target: Side, marker: Marker | undefined): Start => {
  const refuse = (reason: string): never => {
    throw new Refusal("conflict", `${target.name} ${reason}`)
  }
  if (source.name === target.name) return refuse("is the store that is in use already.")
  if (isEmpty(target)) return "fresh"
  if (marker?.proven === false) {
    if (marker.source !== source.name) return refuse(`holds an unfinished copy of another store, ${marker.source}.`)
    return marker.stamp === source.stamp ? "resume" : "restart"
  }
  if (target.stamp !== source.stamp)
    return refuse(`holds other data: ${target.counts.beads} bead(s). Name an empty database, or a new file.`)
  return marker?.source === source.name ? "prove" : refuse("is the store in use by another name, or a copy of it.")
}
