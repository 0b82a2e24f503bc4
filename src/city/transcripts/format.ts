// What every provider's transcript comes down to. The files are another program's, so no field is taken on trust.
import { readdirSync } from "node:fs"
import { join } from "node:path"
import type { Tokens } from "../../engine/usage.ts"

export interface Entry {
  /** Milliseconds since the epoch. */
  readonly at: number
  readonly role: "user" | "assistant" | "tool" | "system"
  readonly text: string
  /** A later entry with the same id replaces it. */
  readonly id?: string | undefined
  /** Where the conversation was compacted. */
  readonly isBoundary?: boolean | undefined
}

/** One call of a model. A transcript may tell of it many times, always with this id. */
export interface Call extends Tokens {
  readonly id: string
  readonly at: number
  readonly model: string
  readonly usd?: number | undefined
}

export type Row = Readonly<Record<string, unknown>>

export interface Whereabouts {
  readonly root: string
  readonly conversation: string
  readonly workDir: string
  /** `[daemon] observe_paths`. */
  readonly elsewhere: ReadonlyArray<string>
}

export interface Found {
  /** The conversation itself, oldest file first, and then those of the agents that it has started. */
  readonly main: ReadonlyArray<string>
  readonly subagents: ReadonlyArray<string>
  /** Where further files would appear. These may not exist yet. */
  readonly directories: ReadonlyArray<string>
}

export interface Format {
  readonly find: (whereabouts: Whereabouts) => Found
  readonly entry: (row: Row) => Entry | undefined
  /** `memory` is plain data that the format keeps from one row of a file to the next. */
  readonly call: (row: Row, memory: Record<string, unknown>) => Call | undefined
}

export const rowOf = (value: unknown): Row => (typeof value === "object" && value !== null ? (value as Row) : {})
export const rowsOf = (value: unknown): Array<Row> => (Array.isArray(value) ? value.map(rowOf) : [])
export const textOf = (value: unknown): string => (typeof value === "string" ? value : "")
export const countOf = (value: unknown): number => (Number.isSafeInteger(value) ? Math.max(value as number, 0) : 0)
export const timeOf = (row: Row): number => Date.parse(textOf(row["timestamp"])) || 0

/** Of text, or of a list of parts. */
export const contentOf = (value: unknown, part = (row: Row): string => textOf(row["text"])): string =>
  textOf(value) || rowsOf(value).map(part).filter(Boolean).join("\n")

export const toolCall = (name: unknown, input: unknown): string =>
  `[${textOf(name)}] ${textOf(input) || JSON.stringify(input ?? {})}`

/** The paths in a directory that have such a name, in order. */
export const listed = (directory: string, isWanted: (name: string) => boolean = () => true): Array<string> => {
  try {
    return readdirSync(directory)
      .filter(isWanted)
      .toSorted()
      .map((name) => join(directory, name))
  } catch (error) {
    if (["ENOENT", "ENOTDIR"].includes((error as NodeJS.ErrnoException).code!)) return []
    throw error
  }
}

export const isLines = (name: string): boolean => name.endsWith(".jsonl")
