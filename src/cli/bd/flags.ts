// Flags that several commands on beads share.
import { parseDuration } from "../../base/duration.ts"
import { parseExact, printExact } from "../../base/json.ts"
import type { Metadata } from "../../base/keys.ts"
import * as flag from "../frontend/flag.ts"

/** Metadata holds only text, so any other value is kept as its JSON. */
const parseMetadata = (text: string): Metadata | undefined => {
  const object = parseExact(text)
  if (typeof object !== "object" || object === null || Array.isArray(object)) return undefined
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [key, printExact(value!)]))
}

const metadata: flag.Flag<Metadata | undefined> = flag.decoded(
  "--metadata JSON",
  "Metadata to set, as a JSON object",
  "a JSON object",
  parseMetadata,
)

const DAY_MS = 864e5
const NAMED_DAYS = new Map([
  ["yesterday", -1],
  ["now", 0],
  ["tomorrow", 1],
])

const parseTime = (text: string): number | undefined => {
  if (NAMED_DAYS.has(text)) return Date.now() + NAMED_DAYS.get(text)! * DAY_MS
  // Date.parse would take 30 February for a day in March.
  const day = /^\d{4}-\d\d-\d\d/.exec(text)?.[0]
  if (day)
    return Number.isNaN(Date.parse(text)) || !new Date(day).toJSON()?.startsWith(day) ? undefined : Date.parse(text)
  // Beads reads "3m" as months here, and everything else of ours as minutes, so neither is guessed.
  const [, sign, count, unit] = /^([+-]?)(\d{1,4})([hdw])$/.exec(text) ?? []
  if (unit === undefined) return undefined
  const span = unit === "w" ? Number(count) * 7 * DAY_MS : parseDuration(count! + unit)!
  return Date.now() + (sign === "-" ? -span : span)
}

const TIME = "a date such as 2026-08-20 or 2026-08-20T14:00:00Z, or a time from now such as +6h, -1d or +2w"

export const time = (usage: string, help: string): flag.Flag<number | undefined> =>
  flag.decoded(usage, help, TIME, parseTime)

/** An empty value, which means none, is given as `""`. */
const timeOrNone = (usage: string, help: string): flag.Flag<number | "" | undefined> =>
  flag.decoded(usage, `${help}; empty for none`, TIME, (text) => (text === "" ? text : parseTime(text)))

const TYPE_ALIASES = new Map(
  Object.entries({
    mr: "merge-request",
    feat: "feature",
    enhancement: "feature",
    mol: "molecule",
    dec: "decision",
    adr: "decision",
  }),
)

export const typeNamed = (name: string): string => TYPE_ALIASES.get(name) ?? name

export const reason: flag.Flag<string | undefined> = flag.text("-r, --reason TEXT", "Why")

export const dryRun: flag.Flag<boolean> = flag.boolean("--dry-run", "Only say what would be done")

export const priority: flag.Flag<number | undefined> = flag.decoded(
  "-p, --priority N",
  "From 0, the most urgent, to 4",
  "a number from 0 to 4",
  (value) => (/^p?[0-4]$/i.test(value) ? Number(value.at(-1)) : undefined),
)

/** What both `create` and `update` set. */
export const FIELDS = {
  description: flag.text("-d, -m, --description, --body, --message TEXT", "The description"),
  bodyFile: flag.text("--body-file FILE", "Read the description from FILE, or from standard input for -"),
  design: flag.text("--design TEXT", "Design notes"),
  acceptance: flag.text("--acceptance TEXT", "What must be true for it to be done"),
  notes: flag.text("--notes TEXT", "Notes"),
  priority,
  externalRef: flag.text("--external-ref REF", "Its name in another tracker"),
  estimate: flag.count("-e, --estimate MINUTES", "How long it should take"),
  due: timeOrNone("--due TIME", "When it is due"),
  defer: timeOrNone("--defer TIME", "Keep it from being ready until then"),
  metadata,
}

export const FILTERS = {
  assignee: flag.text("-a, --assignee NAME", "Only beads assigned to NAME"),
  unassigned: flag.boolean("-u, --unassigned, --no-assignee", "Only beads assigned to nobody"),
  types: flag.commaList("-t, --type TYPES", "Only these types"),
  excludeTypes: flag.commaList("--exclude-type TYPES", "Leave out these types"),
  labels: flag.commaList("-l, --label LABELS", "Only beads with all of these labels"),
  excludeLabels: flag.commaList("--exclude-label LABELS", "Leave out beads with any of these labels"),
  metadata: flag.list("--metadata-field KEY[=VALUE]", "Only beads with this metadata"),
  order: flag.choice("--sort ORDER", "The order", ["priority", "oldest", "newest"]),
}

export const limit = (fallback: number): flag.Flag<number | undefined> =>
  flag.count("-n, --limit N", `At most N beads; 0 is no limit (default: ${fallback})`)
