// Edits to a TOML text. Each is made to the parsed value too, and stands only if the new text means just that.
import { isDeepStrictEqual } from "node:util"
import { parse } from "smol-toml"
import type { KeyPath } from "../../base/positions.ts"
import { type TomlValue, withItem, without, withValue } from "./splice.ts"

type Tree = Record<string | number, unknown>

const meaningOf = (text: string): Tree => structuredClone(parse(text))

/** Removing a table's last key may or may not leave the table, which means the same to every reader. */
const pruned = (value: unknown): unknown => {
  if (typeof value !== "object" || value === null || value instanceof Date) return value
  if (Array.isArray(value)) return value.length > 0 ? value.map((item) => pruned(item) ?? {}) : undefined
  const entries = Object.entries(value).flatMap(([key, inner]) => {
    const kept = pruned(inner)
    return kept === undefined ? [] : [[key, kept] as const]
  })
  return entries.length > 0 ? new Map(entries) : undefined
}

const own = (tree: Tree, key: string | number): unknown => (Object.hasOwn(tree, key) ? tree[key] : undefined)
const put = <A>(tree: Tree, key: string | number, value: A): A => (
  Object.defineProperty(tree, key, { value, enumerable: true, configurable: true, writable: true }),
  value
)

export class TomlEdit {
  #text: string
  readonly #mark: string

  constructor(text: string) {
    this.#mark = text.startsWith("\uFEFF") ? "\uFEFF" : ""
    this.#text = text.slice(this.#mark.length)
  }

  get text(): string {
    return this.#mark + this.#text
  }

  get(path: KeyPath): unknown {
    return path.reduce<unknown>(
      (at, key) => (typeof at === "object" && at !== null ? own(at as Tree, key) : undefined),
      meaningOf(this.#text),
    )
  }

  set(path: KeyPath, value: TomlValue): void {
    if (isDeepStrictEqual(this.get(path), value)) return
    this.#change(path, withValue(this.#text, path, value), (parent, key) => put(parent, key, value))
  }

  append(path: KeyPath, item: TomlValue): void {
    const list = [...((this.get(path) as Array<unknown> | undefined) ?? []), item]
    this.#change(path, withItem(this.#text, path, item), (parent, key) => put(parent, key, list))
  }

  remove(path: KeyPath): void {
    if (this.get(path) === undefined) return
    this.#change(path, without(this.#text, path), (parent, key) =>
      Array.isArray(parent) ? parent.splice(Number(key), 1) : delete parent[key],
    )
  }

  #change(path: KeyPath, edited: string, apply: (parent: Tree, key: string | number) => unknown): void {
    const expected = meaningOf(this.#text)
    apply(
      path.slice(0, -1).reduce<Tree>((at, key) => (own(at, key) ?? put(at, key, {})) as Tree, expected),
      path.at(-1)!,
    )
    if (!isDeepStrictEqual(pruned(meaningOf(edited)), pruned(expected)))
      throw new Error("its layout is not one that gc can edit")
    this.#text = edited
  }
}
