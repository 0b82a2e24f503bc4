// Setting `[storage] url` by splicing text, since writing a parsed file back would lose its comments and layout.
import { createRequire } from "node:module"
import { isDeepStrictEqual } from "node:util"
import { parse } from "smol-toml"
import type { AST } from "toml-eslint-parser"

type Splice = readonly [from: number, to: number, text: string]

const nameOf = ({ key }: AST.TOMLKeyValue): string =>
  key.keys.map((part) => (part.type === "TOMLBare" ? part.name : part.value)).join("\0")

const spliceFor = (text: string, value: string): Splice => {
  const { parseTOML } = createRequire(import.meta.url)("toml-eslint-parser") as typeof import("toml-eslint-parser")
  const nodes = parseTOML(text, { tomlVersion: "1.1" }).body[0].body
  const newline = text.includes("\r\n") ? "\r\n" : "\n"
  const insert = (at: number, addition: string): Splice => [at, at, addition]

  const pairs = nodes.filter((node) => node.type === "TOMLKeyValue")
  const dotted = pairs.filter((pair) => nameOf(pair).startsWith("storage\0"))
  const table = nodes.find((node) => node.type === "TOMLTable" && isDeepStrictEqual(node.resolvedKey, ["storage"]))
  const inline = pairs.find((pair) => nameOf(pair) === "storage")?.value
  const inside = table?.type === "TOMLTable" ? table.body : inline?.type === "TOMLInlineTable" ? inline.body : []

  const present =
    inside.find((pair) => nameOf(pair) === "url") ?? dotted.find((pair) => nameOf(pair) === "storage\0url")
  if (present) return [...present.value.range, value]
  if (inline) return insert(inline.range[0] + 1, ` url = ${value}${inside.length > 0 ? "," : " "}`)
  if (dotted[0]) return insert(dotted[0].range[0], `storage.url = ${value}${newline}`)
  if (table)
    return insert(table.key.range[1] + text.slice(table.key.range[1]).search(/\r?\n|$/), `${newline}url = ${value}`)
  const gap = text === "" ? "" : text.endsWith("\n") ? newline : newline + newline
  return insert(text.length, `${gap}[storage]${newline}url = ${value}${newline}`)
}

const meaningOf = (text: string): { storage?: object } => structuredClone(parse(text))

/** The text with that one setting changed, and every other byte kept. Throws if the result would mean anything else. */
export const withStorageUrl = (original: string, url: string): string => {
  const mark = original.startsWith("\uFEFF") ? "\uFEFF" : ""
  const text = original.slice(mark.length)
  const [from, to, addition] = spliceFor(text, JSON.stringify(url))
  const edited = text.slice(0, from) + addition + text.slice(to)
  const before = meaningOf(text)
  if (!isDeepStrictEqual(meaningOf(edited), { ...before, storage: { ...before.storage, url } }))
    throw new Error("its layout is not one that gc can edit")
  return mark + edited
}
