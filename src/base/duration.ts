const MILLIS: Readonly<Record<string, number>> = {
  ns: 1e-6,
  us: 1e-3,
  µs: 1e-3,
  μs: 1e-3,
  ms: 1,
  s: 1e3,
  m: 6e4,
  h: 36e5,
  d: 864e5,
}

const PART = /(\d+(?:\.\d*)?|\.\d+)(ns|us|µs|μs|ms|s|m|h|d)/y

/** Milliseconds in a Go-style duration (`1h30m`, `250ms`, `0`), which may also use days (`7d`). */
export const parseDuration = (text: string): number | undefined => {
  if (text === "0") return 0
  let total = 0
  for (PART.lastIndex = 0; PART.lastIndex < text.length;) {
    const part = PART.exec(text)
    if (!part) return undefined
    total += Number(part[1]) * MILLIS[part[2]!]!
  }
  return text === "" || total > Number.MAX_SAFE_INTEGER ? undefined : total
}

/** `250ms`, `1.5s`, `1h30m`. */
export const formatDuration = (millis: number): string => {
  if (millis < 1e3) return `${Math.round(millis)}ms`
  if (millis < 6e4) return `${Math.round(millis / 100) / 10}s`
  const seconds = Math.round(millis / 1e3)
  const parts = { h: Math.floor(seconds / 3600), m: Math.floor(seconds / 60) % 60, s: seconds % 60 }
  return Object.entries(parts)
    .map(([unit, count]) => (count ? `${count}${unit}` : ""))
    .join("")
}
