// Where each table and value of a TOML text is.
import { createRequire } from "node:module"
import type { AST } from "toml-eslint-parser"
import type { KeyPath } from "../../base/positions.ts"

export interface Entry {
  readonly path: KeyPath
  /** A pair, or an item of an array. */
  readonly node: AST.TOMLKeyValue | AST.TOMLContentNode
  readonly value: AST.TOMLContentNode
  readonly holder: Holder
}

/** What has entries of its own: the file's top, a table under a header, an inline table or an array. */
export interface Holder {
  readonly path: KeyPath
  readonly node: AST.TOMLTopLevelTable | AST.TOMLTable | AST.TOMLInlineTable | AST.TOMLArray
  readonly entries: Array<Entry>
}

export const startsWith = (path: KeyPath, prefix: KeyPath): boolean => prefix.every((key, at) => path[at] === key)

export const samePath = (a: KeyPath, b: KeyPath): boolean => a.length === b.length && startsWith(a, b)

export const isInline = ({ node }: Holder): boolean => node.type === "TOMLInlineTable" || node.type === "TOMLArray"

/** Every holder, in the order of the text. The first is the top. */
export const outline = (text: string): Array<Holder> => {
  const { parseTOML } = createRequire(import.meta.url)("toml-eslint-parser") as typeof import("toml-eslint-parser")
  const holders: Array<Holder> = []
  const visit = (path: KeyPath, node: Holder["node"]): void => {
    const holder: Holder = { path, node, entries: [] }
    holders.push(holder)
    for (const [at, inner] of (node.type === "TOMLArray" ? node.elements : node.body).entries()) {
      if (inner.type === "TOMLTable") {
        visit(inner.resolvedKey, inner)
        continue
      }
      const isPair = inner.type === "TOMLKeyValue"
      const keys = isPair ? inner.key.keys.map((key) => (key.type === "TOMLBare" ? key.name : key.value)) : [at]
      const entry = { path: [...path, ...keys], node: inner, value: isPair ? inner.value : inner, holder }
      holder.entries.push(entry)
      if (entry.value.type !== "TOMLValue") visit(entry.path, entry.value)
    }
  }
  visit([], parseTOML(text, { tomlVersion: "1.1" }).body[0])
  return holders
}
