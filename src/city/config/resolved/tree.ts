// Config with all of its layers merged, in which each value still knows where it was set.
import { isVariable, withoutCredentials } from "../../credentials.ts"
import type { Field, Fields } from "../keys/field.ts"
import { type Origin, Settings } from "../settings.ts"

export interface Leaf {
  readonly kind: "leaf"
  readonly value: unknown
  readonly origins: ReadonlyArray<Origin>
  readonly secret?: boolean | undefined
}

export interface Branch {
  readonly kind: "branch"
  /** Absent where the user chooses the keys. */
  readonly fields?: Fields
  readonly entries: ReadonlyMap<string, Node>
  /** For an agent or a named session. */
  readonly address?: string
}

export type Node = Leaf | Branch | { readonly kind: "branches"; readonly items: ReadonlyArray<Branch> }

export const leaf = (value: unknown, origins: ReadonlyArray<Origin> = []): Leaf => ({ kind: "leaf", value, origins })

const mergeMap = (settings: Settings, key: string, of: Field): Branch => {
  const names = [...settings.entries(key).keys()]
  return { kind: "branch", entries: new Map(names.map((name) => [name, mergeKey(settings.within(key), name, of)!])) }
}

const mergeKey = (settings: Settings, key: string, field: Field): Node | undefined => {
  const origins = settings.origins(key)
  if (origins.length === 0) return undefined
  if (field.kind === "table") return mergeTable(settings.within(key), field.fields)
  if (field.kind === "map") return mergeMap(settings, key, field.of)
  if (field.kind === "list" && field.of.kind === "table") {
    const { fields } = field.of
    const tables = settings.layers.flatMap((layer) => layer.sections(key))
    return { kind: "branches", items: tables.map((table) => mergeTable(new Settings([table]), fields)) }
  }
  if (field.accumulates) {
    const all = settings.layers.filter((layer) => layer.has(key)).map((section) => ({ section, key }))
    return leaf(
      all.flatMap(({ section }) => section.texts(key)),
      all,
    )
  }
  if (field.kind === "list" && field.of.kind === "text") return leaf(settings.list(key), origins)
  const section = settings.setter(key)
  return section && { ...leaf(section.values[key], [{ section, key }]), secret: field.secret }
}

/** `instead` replaces the merged value of some keys, or with `undefined` leaves them out. */
export const mergeTable = (
  settings: Settings,
  fields: Fields,
  instead: Readonly<Record<string, Node | undefined>> = {},
): Branch => {
  const entries = Object.entries(fields).flatMap(([key, field]) => {
    const node = key in instead ? instead[key] : mergeKey(settings, key, field)
    return node ? [[key, node] as const] : []
  })
  return { kind: "branch", fields, entries: new Map(entries) }
}

/** Every value of an `env` table is hidden, since a name does not tell which are secret. One that names a variable is not. */
export const withoutSecrets = (branch: Branch): Branch => {
  const hide = (node: Node): Node => {
    if (node.kind === "branch") return withoutSecrets(node)
    if (node.kind === "branches") return { ...node, items: node.items.map(withoutSecrets) }
    const isHidden = node.secret && node.value !== "" && !isVariable(String(node.value))
    return { ...node, value: isHidden ? "[redacted]" : withoutCredentials(node.value) }
  }
  return { ...branch, entries: new Map([...branch.entries].map(([key, node]) => [key, hide(node)])) }
}
