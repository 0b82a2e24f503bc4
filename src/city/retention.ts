// A city's retention policy: `[retention]`, or else the keys that Gas City has for the same things.
import { parseDuration } from "../base/duration.ts"
import { didYouMean } from "../base/suggest.ts"
import {
  FOREVER,
  KINDS,
  parseAge,
  type Policy,
  type Retention,
  SHORTEST_FOR_EVENTS,
} from "../engine/retention/policy.ts"
import type { City } from "./config/city.ts"
import { lastSet, type Section } from "./config/section.ts"

const ownAge = (file: Section, kind: keyof Policy): number | undefined => {
  const table = file.section("retention")
  const text = table.text(kind)
  const age = text === undefined ? undefined : parseAge(kind, text)
  return typeof age === "string" ? table.fail(kind, age) : age
}

const UPSTREAM: Partial<Record<keyof Policy, readonly [tables: ReadonlyArray<string>, key: string]>> = {
  wisps: [["daemon"], "wisp_ttl"],
  ephemeral: [["beads", "policies", "order_tracking"], "delete_after_close"],
  events: [["events", "rotation"], "archive_retain_age"],
}

/** In these, zero turns deletion off. */
const upstreamAge = (file: Section, kind: keyof Policy): number | undefined => {
  const [tables, key] = UPSTREAM[kind] ?? []
  if (!tables || !key) return undefined
  const table = tables.reduce((outer, name) => outer.section(name), file)
  const text = table.text(key)
  if (!text) return undefined
  const age = Math.ceil(parseDuration(text) ?? table.fail(key, 'must be a duration such as "24h" or "7d"'))
  return age === 0 ? FOREVER : Math.max(age, kind === "events" ? SHORTEST_FOR_EVENTS : 0)
}

/** For a worker's `retention` option. A wrong setting is thrown, with its file and line. */
export const cityRetention = ({ files }: City): Retention => {
  for (const table of files.map((file) => file.section("retention"))) {
    const unknown = table.keys.find((key) => !KINDS.some((kind) => kind === key))
    if (unknown !== undefined) table.fail(unknown, `is not a setting.${didYouMean(unknown, KINDS)}`)
  }
  const ages = KINDS.map((kind) => {
    const age = lastSet(files, (file) => ownAge(file, kind)) ?? lastSet(files, (file) => upstreamAge(file, kind))
    return [kind, age] as const
  })
  return Object.fromEntries(ages.filter(([, age]) => age !== undefined))
}
