// When a schedule is due.
import { Cron, CronPattern } from "croner"
import { messageOf } from "../../base/errors.ts"

export interface CronTrigger {
  readonly kind: "cron"
  readonly expression: string
  /** Absent for the zone of the machine. */
  readonly timezone?: string | undefined
  /** A date must match both the day of the month and the day of the week. In classic cron, either will do. */
  readonly bothDays?: boolean | undefined
}

/** `every` keeps its beat, and `cooldown` counts from the last firing. `outside` fires only when it is told to. */
export type Trigger =
  CronTrigger | { readonly kind: "every" | "cooldown"; readonly millis: number } | { readonly kind: "outside" }

/**
 * When the clocks change, croner treats a time as fixed only if no part of it has a star or a step. Here the hour
 * alone decides, so where that is fixed the time is spelled out as lists.
 */
const withFixedTimes = (expression: string): string => {
  const fields = expression.trim().split(/\s+/)
  if (/[*?]/.test(fields.at(-4) ?? "*")) return expression
  const { second, minute, hour } = new CronPattern(expression, undefined, { sloppyRanges: true })
  const lists = [second, minute, hour].map((marks) => marks.flatMap((mark, value) => (mark ? value : [])).join(","))
  return [...lists, ...fields.slice(-3)].join(" ")
}

const MATCHES_KEPT = 1000
/** A search takes about a millisecond, and a firing is decided several times over, often beside others like it. */
const matches = new Map<string, number | null>()

const nextMatch = (trigger: CronTrigger, after: number): number | null => {
  const second = Math.floor(after / 1000)
  const key = [trigger.expression, trigger.timezone ?? process.env["TZ"], trigger.bothDays, second].join("\n")
  if (matches.size > MATCHES_KEPT) matches.clear()
  if (!matches.has(key)) matches.set(key, search(trigger, second * 1000))
  return matches.get(key)!
}

const search = ({ expression, timezone, bothDays = false }: CronTrigger, after: number): number | null => {
  const options = { domAndDow: bothDays, sloppyRanges: true, fixedTimeRule: "no-wildcard" } as const
  const cron = new Cron(withFixedTimes(expression), { ...options, ...(timezone && { timezone }) })
  return cron.nextRun(new Date(after))?.getTime() ?? null
}

/** The first firing after `now`, given the time of an earlier one. */
export const nextFiring = (trigger: Trigger, earlier: number | undefined, now: number): number | null => {
  if (trigger.kind === "outside") return null
  if (trigger.kind === "cron") return nextMatch(trigger, now)
  const { kind, millis } = trigger
  if (kind === "cooldown") return earlier === undefined ? now : Math.max(now, earlier + millis)
  return now + millis - (Math.max(0, now - (earlier ?? now)) % millis)
}

/** The last of the firings from `due` until `now`. It looks back from `now`, so a long downtime costs little. */
export const latestFiring = (trigger: Trigger, due: number, now: number): number => {
  if (trigger.kind === "every") return now - ((now - due) % trigger.millis)
  if (trigger.kind !== "cron") return due
  for (let window = 1000; ; window *= 4) {
    const from = Math.max(due, now - window)
    let latest: number | undefined
    for (let at = nextMatch(trigger, from); at !== null && at <= now; at = nextMatch(trigger, at)) latest = at
    if (latest !== undefined || from === due) return latest ?? due
  }
}

const zones = new Set<string>()

/** What is wrong with a time zone, in words that follow the name of its key. */
export const zoneProblem = (timezone: string): string | undefined => {
  try {
    if (!zones.has(timezone)) new Intl.DateTimeFormat("en", { timeZone: timezone }).resolvedOptions()
    return void zones.add(timezone)
  } catch {
    return `"${timezone}" is not a time zone. Give a name such as "America/New_York" or "UTC".`
  }
}

/** The same for a cron expression. */
export const cronProblem = ({ expression, bothDays }: CronTrigger): string | undefined => {
  const fields = expression.trim().split(/\s+/).length
  // croner would take a date for a single firing, and a seventh field for years.
  if (!/^\s*@\w+\s*$/.test(expression) && (fields < 5 || fields > 6 || expression.includes(":")))
    return `"${expression}" must have five fields: minute, hour, day of the month, month and day of the week.`
  try {
    if (nextMatch({ kind: "cron", expression, bothDays }, Date.now()) !== null) return undefined
    return `"${expression}" matches no date, so it would never fire.`
  } catch (error) {
    return `"${expression}" is not a cron expression: ${messageOf(error).replace(/^CronPattern: /, "")}`
  }
}
