// Changing TOML by splicing its text, since writing a parsed file back would lose its comments and layout.
import type { KeyPath } from "../../base/positions.ts"
import { type Entry, type Holder, isInline, outline, samePath, startsWith } from "./outline.ts"

export type TomlValue = string | number | boolean | ReadonlyArray<TomlValue> | TomlTable
export type TomlTable = { readonly [key: string]: TomlValue | undefined }

const isTable = (value: TomlValue): value is TomlTable => typeof value === "object" && !Array.isArray(value)
const quoted = (text: string): string => JSON.stringify(text).replaceAll("\x7f", "\\u007f")
const dotted = (path: KeyPath): string =>
  path.flatMap((key) => (typeof key === "number" ? [] : /^[\w-]+$/.test(key) ? key : quoted(key))).join(".")

const pairsOf = (table: TomlTable): Array<string> =>
  Object.entries(table).flatMap(([key, value]) => (value === undefined ? [] : `${dotted([key])} = ${printed(value)}`))

const printed = (value: TomlValue): string => {
  if (typeof value !== "object") return typeof value === "string" ? quoted(value) : String(value)
  return isTable(value)
    ? `{ ${pairsOf(value).join(", ")} }`.replace("{  }", "{}")
    : `[${value.map(printed).join(", ")}]`
}

const newlineOf = (text: string): string => (text.includes("\r\n") ? "\r\n" : "\n")
const lineEnd = (text: string, from: number): number => from + text.slice(from).search(/\r?\n|$/)
const lineStart = (text: string, at: number): number => (at === 0 ? 0 : text.lastIndexOf("\n", at - 1) + 1)
const splice = (text: string, from: number, to: number, addition = ""): string =>
  text.slice(0, from) + addition + text.slice(to)

const addLinesAfter = (text: string, at: number, lines: ReadonlyArray<string>): string =>
  splice(text, lineEnd(text, at), lineEnd(text, at), ["", ...lines].join(newlineOf(text)))

const addInline = (text: string, { node, entries }: Holder, item: string): string => {
  const last = entries.at(-1)?.node.range[1]
  if (last !== undefined) return splice(text, last, last, `, ${item}`)
  return splice(text, node.range[0] + 1, node.range[0] + 1, node.type === "TOMLArray" ? item : ` ${item} `)
}

/** A header finds the latest item of each array on its path, so it must come before the next. */
const addSection = (
  text: string,
  holders: ReadonlyArray<Holder>,
  path: KeyPath,
  lines: ReadonlyArray<string>,
): string => {
  const lastUnder = (prefix: KeyPath): Holder | undefined =>
    holders.findLast((holder) => holder.node.type === "TOMLTable" && startsWith(holder.path, prefix))
  const item = path.slice(0, path.findLastIndex((key) => typeof key === "number") + 1)
  const kin = lastUnder(path) ?? (item.length > 0 ? lastUnder(item) : undefined)
  if (kin) return addLinesAfter(text, kin.node.range[1], ["", ...lines])
  const newline = newlineOf(text)
  const gap = text === "" || /\n\r?\n$/.test(text) ? "" : text.endsWith("\n") ? newline : newline + newline
  return text + gap + lines.join(newline) + newline
}

const addPair = (text: string, holder: Holder, pair: string): string => {
  const { node, entries } = holder
  if (isInline(holder)) return addInline(text, holder, pair)
  const after = entries.at(-1)?.node.range[1] ?? (node.type === "TOMLTable" ? node.key.range[1] : undefined)
  if (after !== undefined) return addLinesAfter(text, after, [pair])
  // An editor looks for this directive on the first line.
  return text.startsWith("#:schema") ? addLinesAfter(text, 0, [pair]) : pair + newlineOf(text) + text
}

const nearestHolder = (holders: ReadonlyArray<Holder>, path: KeyPath): Holder =>
  holders
    .filter((holder) => startsWith(path, holder.path))
    .reduce((best, holder) => (holder.path.length > best.path.length ? holder : best))

/** Where dotted keys or braces have made a table, no header may add to it. */
const takesNoHeader = (holder: Holder, path: KeyPath): boolean =>
  isInline(holder) || holder.entries.some((entry) => entry.path[holder.path.length] === path[holder.path.length])

export const withValue = (original: string, path: KeyPath, value: TomlValue): string => {
  const present = outline(original)
    .flatMap(({ entries }) => entries)
    .find((entry) => samePath(entry.path, path))
  if (present) return splice(original, ...present.value.range, printed(value))
  const text = without(original, path)
  const holders = outline(text)
  const holder = nearestHolder(holders, path)
  const rest = path.slice(holder.path.length)
  if (takesNoHeader(holder, path) || (rest.length === 1 && !isTable(value)))
    return addPair(text, holder, `${dotted(rest)} = ${printed(value)}`)
  const [header, table] = isTable(value) ? [path, value] : [path.slice(0, -1), { [path.at(-1)!]: value }]
  return addSection(text, holders, path, [`[${dotted(header)}]`, ...pairsOf(table)])
}

/** Adds to the end of a list, which need not exist yet. */
export const withItem = (text: string, path: KeyPath, item: TomlValue): string => {
  const holders = outline(text)
  const holder = nearestHolder(holders, path)
  if (samePath(holder.path, path)) return addInline(text, holder, printed(item))
  const hasHeaders = holders.some((other) => startsWith(other.path, path))
  if (!isTable(item) || (!hasHeaders && takesNoHeader(holder, path))) return withValue(text, path, [item])
  return addSection(text, holders, path, [`[[${dotted(path)}]]`, ...pairsOf(item)])
}

const cutLines = (text: string, [from, to]: readonly [number, number], withBlank: boolean): string => {
  const [start, end] = [lineStart(text, from), text.indexOf("\n", to) + 1 || text.length]
  const blank = withBlank ? (/\n(\r?\n)$/.exec(text.slice(0, start))?.[1]?.length ?? 0) : 0
  // The blank line stays if it is all that parts the neighbours.
  return splice(text, /^(\r?\n|$)/.test(text.slice(end, end + 2)) ? start - blank : start, end)
}

const cutInline = (text: string, { node, holder }: Entry): string => {
  const [from, to] = node.range
  const comma = /^(?:\s|#.*)*,[ \t]*/.exec(text.slice(to))?.[0]
  if (comma === undefined) {
    const before = holder.entries.at(-2)?.node.range[1] ?? from
    return splice(text, /^\s*,\s*$/.test(text.slice(before, from)) ? before : from, to)
  }
  const cut = splice(text, from, to + comma.length)
  const isBlank = cut.slice(lineStart(cut, from), lineEnd(cut, from)).trim() === ""
  return isBlank ? cutLines(cut, [from, from], false) : cut
}

/** Removes a key, table or item, with all under it. Comments around it stay. */
export const without = (text: string, path: KeyPath): string => {
  const holders = outline(text)
  const goes = ({ path: own }: Holder | Entry): boolean => startsWith(own, path)
  const entries = holders.flatMap((holder) => (goes(holder) ? [] : holder.entries.filter(goes)))
  const inline = entries.find(({ holder }) => isInline(holder))
  // Dotted keys may put several in one pair of braces, but an array's next item takes this one's number.
  if (inline) return typeof path.at(-1) === "number" ? cutInline(text, inline) : without(cutInline(text, inline), path)
  return [...holders.filter((holder) => goes(holder) && !isInline(holder)), ...entries]
    .sort((a, b) => b.node.range[0] - a.node.range[0])
    .reduce((cut, { node }) => cutLines(cut, node.range, node.type === "TOMLTable"), text)
}
