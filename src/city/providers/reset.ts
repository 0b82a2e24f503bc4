// When a quota is back, by what its program has put on the screen.

const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000]
const MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split(" ")
const UNITS: Readonly<Record<string, number>> = { d: DAY, h: HOUR, m: MINUTE, s: 1000 }

const WHEN = new RegExp(
  String.raw`(?:resets?|try again)(?: at| on)? (?:in (?<span>(?:\d+ ?[dhms][a-z]*,? ?)+)|` +
    String.raw`(?:(?<month>${MONTHS.join("|")})[a-z]* (?<day>\d\d?)(?:[a-z]{2})?,?(?: \d{4},?)?(?: at)? )?` +
    String.raw`(?<hour>\d\d?)(?::(?<minute>\d\d))? ?(?<half>[ap])m(?: \((?<zone>[\w/+-]+)\))?)`,
  "gi",
)

/** How far a zone's clocks are ahead of UTC. Without one it is this machine's, which is the program's too. */
const offsetAt = (time: number, timeZone: string | undefined): number => {
  if (timeZone === undefined) return -new Date(time).getTimezoneOffset() * MINUTE
  const name = new Intl.DateTimeFormat("en", { timeZone, timeZoneName: "longOffset" }).format(time)
  const [, sign = "+", hours = 0, minutes = 0] = /GMT([+-])(\d\d):(\d\d)/.exec(name) ?? []
  return (sign === "-" ? -1 : 1) * (Number(hours) * HOUR + Number(minutes) * MINUTE)
}

/** A screen shows no seconds, and may be read a little after the time that it names. */
const [SLACK_MS, STALE_MS, LONGEST_MS] = [MINUTE, 10 * MINUTE, 32 * DAY]

const timeIn = (
  { span, month, day, hour, minute = "0", half, zone }: Record<string, string | undefined>,
  now: number,
): number => {
  if (span)
    return [...span.matchAll(/(\d+) ?(\D)/g)].reduce(
      (time, [, n, unit]) => time + Number(n) * UNITS[unit!.toLowerCase()]!,
      now,
    )
  const today = new Date(now + offsetAt(now, zone))
  const clock = [(Number(hour) % 12) + (half!.toLowerCase() === "p" ? 12 : 0), Number(minute)]
  const times = [0, 1].map((later) => {
    const shown = month
      ? Date.UTC(today.getUTCFullYear() + later, MONTHS.indexOf(month.toLowerCase()), Number(day), ...clock)
      : Date.UTC(today.getUTCFullYear(), today.getUTCMonth(), today.getUTCDate() + later, ...clock)
    return shown - offsetAt(shown - offsetAt(now, zone), zone)
  })
  return times.find((time) => time > now - STALE_MS)!
}

/** Nothing, if the screen does not say or what it says cannot be right. */
export const resetTimeIn = (screen: string, now: number): number | undefined => {
  const said = [...screen.replaceAll(/[\s│]+/g, " ").matchAll(WHEN)].at(-1)?.groups
  try {
    const time = said && timeIn(said, now)
    return time !== undefined && time < now + LONGEST_MS ? Math.max(time, now) + SLACK_MS : undefined
  } catch (error) {
    // What stood in the brackets was no time zone.
    if (error instanceof RangeError) return undefined
    throw error
  }
}
