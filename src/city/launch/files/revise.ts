// One file's next content: what gc put there last time comes out, and what it wants there now goes in.
import { createHash } from "node:crypto"
import { isDeepStrictEqual } from "node:util"
import { parse, stringify } from "smol-toml"
import type { Table } from "../../config/section.ts"
import { isTable, lacking, merged, without } from "./merge.ts"

export interface Wanted {
  /** For a file that is absent. */
  readonly bytes?: Buffer
  readonly isExecutable?: boolean
  readonly json?: Table
  readonly toml?: Table
  /** A symbolic link, in place of all those. */
  readonly link?: string
  readonly hasSecrets?: boolean
}

/** What gc has put in a file. */
export interface Trace {
  readonly isOurs?: boolean
  /** Of the bytes that it was made from. */
  readonly hash?: string | undefined
  readonly added?: Table | undefined
  readonly link?: string | undefined
}

const [BEGIN, END] = ["# From here, written by gc.\n", "# To here, written by gc.\n"]
const BLOCK = new RegExp(`\\n?${BEGIN}[^]*?${END}`.replaceAll("\n", "\\r?\\n"))

const hashOf = (bytes: Buffer): string => createHash("sha256").update(bytes).digest("hex")
const textOf = (bytes: Buffer | undefined): string => new TextDecoder("utf-8", { fatal: true }).decode(bytes)

/** A parser's own message would quote the file, which may hold a secret. */
const parsed = (text: string, format: "JSON" | "TOML"): Table => {
  try {
    const value: unknown = format === "TOML" ? parse(text) : JSON.parse(text.trim() || "{}")
    if (isTable(value)) return value
  } catch {}
  throw new Error(format === "JSON" ? "it is not a plain JSON object" : "it is not TOML that tables can be added to")
}

const reviseJson = (current: Buffer | undefined, trace: Trace, wanted: Wanted): [Buffer | undefined, Trace] => {
  const text = textOf(current)
  const had = parsed(text, "JSON")
  const base = without(had, trace.added ?? {})
  const isOurs = current === undefined || trace.isOurs === true
  const next = merged(base, wanted.json ?? {})
  const left: Trace = { isOurs, added: wanted.json && lacking(base, wanted.json) }
  if (isOurs && Object.keys(next).length === 0) return [undefined, {}]
  if (isDeepStrictEqual(next, had)) return [current, left]
  const printed = `${JSON.stringify(next, undefined, /^[ \t]+/m.exec(text)?.[0] ?? 2)}\n`
  return [Buffer.from(text.includes("\r\n") ? printed.replaceAll("\n", "\r\n") : printed), left]
}

/** TOML is only added to at its end, so that the user's comments and layout stay. */
const withTables = (base: Buffer | undefined, tables: Table): Buffer | undefined => {
  const added = lacking(parsed(textOf(base), "TOML"), tables)
  if (Object.keys(added).length === 0) return base
  const next = Buffer.concat([base ?? Buffer.of(), Buffer.from(`\n${BEGIN}${stringify(added).trim()}\n${END}`)])
  parsed(textOf(next), "TOML")
  return next
}

/** No bytes means no file. Throws if the file cannot be added to. */
export const revise = (current: Buffer | undefined, trace: Trace, wanted: Wanted): [Buffer | undefined, Trace] => {
  if (wanted.json ?? trace.added) return reviseJson(current, trace, wanted)
  const rest = current && Buffer.from(current.toString("latin1").replace(BLOCK, ""), "latin1")
  const isOurs = rest === undefined || (trace.isOurs === true && hashOf(rest) === trace.hash)
  const base = isOurs ? wanted.bytes : rest
  const next = wanted.toml ? withTables(base, wanted.toml) : base
  return [next, { isOurs, hash: isOurs ? hashOf(base ?? Buffer.of()) : undefined }]
}
