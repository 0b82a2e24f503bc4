// Finds the line of each key and item in a document that is already known to parse.
import { createRequire } from "node:module"
import type { AST } from "toml-eslint-parser"

/** `["steps", 2, "needs", 0]` */
export type KeyPath = ReadonlyArray<string | number>

export interface Positions {
  readonly line: number | undefined
  readonly inside: Map<string, Positions>
}

const enter = (outer: Positions, path: KeyPath, line: number): Positions =>
  path.reduce((at, key) => {
    if (!at.inside.has(String(key))) at.inside.set(String(key), { line, inside: new Map() })
    return at.inside.get(String(key))!
  }, outer)

export const lineAt = (positions: Positions, path: KeyPath): number | undefined => {
  for (const key of path) {
    const next = positions.inside.get(String(key))
    if (!next) break
    positions = next
  }
  return positions.line
}

const markValue = (at: Positions, value: AST.TOMLContentNode): void => {
  if (value.type === "TOMLInlineTable") for (const pair of value.body) markPair(at, pair)
  if (value.type === "TOMLArray")
    for (const [index, item] of value.elements.entries()) markValue(enter(at, [index], item.loc.start.line), item)
}

const markPair = (at: Positions, { key, value, loc }: AST.TOMLKeyValue): void => {
  const path = key.keys.map((part) => (part.type === "TOMLBare" ? part.name : part.value))
  markValue(enter(at, path, loc.start.line), value)
}

export const tomlPositions = (text: string): Positions => {
  const top: Positions = { line: undefined, inside: new Map() }
  try {
    const { parseTOML } = createRequire(import.meta.url)("toml-eslint-parser") as typeof import("toml-eslint-parser")
    for (const node of parseTOML(text, { tomlVersion: "1.1" }).body[0].body) {
      if (node.type === "TOMLKeyValue") {
        markPair(top, node)
        continue
      }
      const table = enter(top, node.resolvedKey, node.loc.start.line)
      for (const pair of node.body) markPair(table, pair)
    }
  } catch {
    // A problem is still worth reporting without its line.
  }
  return top
}

const JSON_TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\],\n]|[^\s"{}[\],:]+/g

export const jsonPositions = (text: string): Positions => {
  const top: Positions = { line: undefined, inside: new Map() }
  const open: Array<{ readonly at: Positions; readonly isArray: boolean }> = []
  // Where the next value goes; unset while a key or an item is awaited.
  let slot: Positions | undefined = top
  let line = 1
  for (const [token] of text.matchAll(JSON_TOKEN)) {
    const outer = open.at(-1)
    if (token === "\n") line++
    else if (token === ",") slot = undefined
    else if (token === "}" || token === "]") open.pop()
    else if (!slot && !outer!.isArray) slot = enter(outer!.at, [JSON.parse(token) as string], line)
    else {
      slot ??= enter(outer!.at, [outer!.at.inside.size], line)
      if (token === "{" || token === "[") open.push({ at: slot, isArray: token === "[" })
      slot = undefined
    }
  }
  return top
}
