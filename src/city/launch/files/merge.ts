// Adding to a document so that all that it had still stands, and taking exactly that addition out again.
import { isDeepStrictEqual } from "node:util"
import type { Table } from "../../config/section.ts"

/** Half of one server's definition does not go with half of another's. */
const OF_WHOLE_ENTRIES = /^(mcp|mcpServers|mcp_servers)$/

export const isTable = (value: unknown): value is Table =>
  typeof value === "object" && value !== null && !Array.isArray(value)

const isEmpty = (value: unknown): boolean =>
  typeof value === "object" && value !== null && Object.keys(value).length === 0
const holds = (list: ReadonlyArray<unknown>, item: unknown): boolean => list.some((one) => isDeepStrictEqual(one, item))
const at = (table: Table, key: string): unknown => (Object.hasOwn(table, key) ? table[key] : undefined)

/** The part of `more` that `base` lacks and does not contradict. */
export const lacking = (base: Table, more: Table, isWhole = false): Table =>
  Object.fromEntries(
    Object.entries(more).flatMap(([key, value]) => {
      const has = at(base, key)
      if (has === undefined) return [[key, value]]
      if (isWhole) return []
      const rest =
        isTable(has) && isTable(value)
          ? lacking(has, value, OF_WHOLE_ENTRIES.test(key))
          : Array.isArray(has) && Array.isArray(value)
            ? value.filter((item) => !holds(has, item))
            : []
      return isEmpty(rest) ? [] : [[key, rest]]
    }),
  )

const joined = (base: Table, added: Table): Table => ({
  ...base,
  ...Object.fromEntries(
    Object.entries(added).map(([key, value]) => {
      const has = at(base, key)
      return [key, isTable(has) ? joined(has, value as Table) : Array.isArray(has) ? has.concat(value) : value]
    }),
  ),
})

export const merged = (base: Table, more: Table): Table => joined(base, lacking(base, more))

/** What someone has changed since it was added stays. A list or table that was empty before goes too. */
export const without = (base: Table, added: Table, isWhole = false): Table =>
  Object.fromEntries(
    Object.entries(base).flatMap(([key, has]) => {
      const value = at(added, key)
      if (isDeepStrictEqual(has, value)) return []
      if (!isWhole && isTable(has) && isTable(value)) return [[key, without(has, value, OF_WHOLE_ENTRIES.test(key))]]
      return [[key, Array.isArray(has) && Array.isArray(value) ? has.filter((item) => !holds(value, item)) : has]]
    }),
  )
