// Which of the calls that a transcript tells of have yet to be counted. It is a pure function.
import { sha256 } from "../../base/ids.ts"
import { TOKEN_KINDS } from "../../engine/usage.ts"
import type { Call } from "../transcripts/format.ts"

/** It is of a fixed size, however long the session lives. */
export interface Counted {
  /** The latest calls, oldest first, each with its time and its tokens so far. */
  readonly seen: ReadonlyArray<readonly [key: string, at: number, ...tokens: Array<number>]>
  /** Any other call up to this time is from before the session, or has been counted. */
  readonly floor: number
}

const REMEMBERED = 128

/** What a call has grown by is counted with `calls` of 0. */
export const count = (
  before: Counted,
  told: ReadonlyArray<Call>,
): { readonly counted: Counted; readonly fresh: ReadonlyArray<Call & { readonly calls: number }> } => {
  const seen = new Map(before.seen.map((one) => [one[0], one]))
  const fresh = told.flatMap((call) => {
    const key = sha256(call.id).slice(0, 12)
    const [, at = call.at, ...had] = seen.get(key) ?? []
    const isKnown = seen.has(key)
    const [input = 0, output = 0, cacheRead = 0, cacheCreation = 0] = TOKEN_KINDS.map((kind, index) =>
      Math.max(call[kind] - (had[index] ?? 0), 0),
    )
    const hasTokens = input + output + cacheRead + cacheCreation > 0
    if (isKnown ? !hasTokens : at <= before.floor || !(hasTokens || call.usd)) return []
    seen.set(key, [key, at, ...TOKEN_KINDS.map((kind, index) => Math.max(call[kind], had[index] ?? 0))])
    return { ...call, input, output, cacheRead, cacheCreation, calls: Number(hasTokens && !isKnown) }
  })
  const all = [...seen.values()].toSorted((a, b) => a[1] - b[1])
  return { fresh, counted: { seen: all.slice(-REMEMBERED), floor: all.at(-REMEMBERED - 1)?.[1] ?? before.floor } }
}
