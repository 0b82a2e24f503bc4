import { parseDuration } from "../base/duration.ts"
import { Refusal } from "../base/errors.ts"

/** Milliseconds, or text such as `"250ms"`, `"1h30m"` and `"90d"`. */
export type Duration = number | string

const LONGEST_MS = 1000 * 365 * 864e5

export const millisIn = (what: string, duration: Duration, least = 1): number => {
  const millis = typeof duration === "string" ? parseDuration(duration) : duration
  if (typeof millis === "number" && millis >= least && millis <= LONGEST_MS) return Math.ceil(millis)
  const given = typeof duration === "string" ? JSON.stringify(duration) : String(duration)
  throw new Refusal("invalid_argument", `${what} must be a duration such as "90s", or milliseconds, not ${given}.`)
}

export const timeOf = (what: string, date: Date): number => {
  if (date instanceof Date && !Number.isNaN(date.getTime())) return date.getTime()
  throw new Refusal("invalid_argument", `${what} must be a valid Date.`)
}
