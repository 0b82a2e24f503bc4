// What import and export read from databases directly. Each is named by its URL or path.
import * as Context from "effect/Context"

export interface DatabasesService {
  /** A server's URL without any secret. */
  nameOf(url: string): string
  /** A Beads database as of one moment, as the lines that Beads would export. Nothing is written to it. */
  readBeads(url: string): AsyncIterable<string>
  /** The id of every bead in one of our stores, in order, a page at a time. */
  beadIds(store: string): AsyncIterable<Array<string>>
}

export class Databases extends Context.Tag("gascity/Databases")<Databases, DatabasesService>() {}
