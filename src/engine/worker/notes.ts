// What a handler says while it works. Notes are stored with whatever commit comes next, and nothing waits for them.
import { format } from "node:util"
import { Refusal } from "../../base/errors.ts"
import { encodeValue, type Json } from "../../base/json.ts"
import { Key } from "../../base/keys.ts"
import { merge, revise } from "../bead.ts"
import { EventType } from "../event.ts"
import { familyOf } from "../ledger/changes.ts"
import type { Committer } from "../ledger/committer.ts"
import type { Draft } from "../ledger/draft.ts"
import { recordUsage, type Use } from "../usage.ts"
import type { Claim } from "./claim.ts"
import { clip } from "./result.ts"

const MOST_LINES = 10_000
const PROGRESS_CHARS = 4096
const NAME_CHARS = 200
/** A loop that reports on every turn costs one write in this time. */
const FLUSH_MS = 100

/** One call of a model. No token is in two of the counts. */
export interface Usage {
  /** With `model`, its name in `[[pricing]]`. */
  readonly provider: string
  readonly model: string
  readonly inputTokens?: number | undefined
  readonly outputTokens?: number | undefined
  readonly cacheReadTokens?: number | undefined
  readonly cacheCreationTokens?: number | undefined
  /** In place of a price from the config. */
  readonly costUsd?: number | undefined
}

const useOf = (usage: Usage): Use => {
  const { provider, model, costUsd: usd } = usage
  const {
    inputTokens: input = 0,
    outputTokens: output = 0,
    cacheReadTokens: cacheRead = 0,
    cacheCreationTokens: cacheCreation = 0,
  } = usage
  if (![provider, model].every((name) => typeof name === "string" && name !== "" && name.length <= NAME_CHARS))
    throw new Refusal("invalid_argument", `Usage needs a provider and a model, each of 1 to ${NAME_CHARS} characters.`)
  if (![input, output, cacheRead, cacheCreation].every((count) => Number.isSafeInteger(count) && count >= 0))
    throw new Refusal("invalid_argument", "A count of tokens must be a whole number, and not negative.")
  if (usd !== undefined && !(Number.isFinite(usd) && usd >= 0))
    throw new Refusal("invalid_argument", "costUsd must be a number, and not negative.")
  return { provider, model, calls: 1, input, output, cacheRead, cacheCreation, usd }
}

export class Notes {
  private readonly committer: Committer
  private readonly claim: Claim
  private lines: Array<string> = []
  private logged = 0
  private latest: string | undefined
  private cancelRest: (() => void) | undefined
  private ended = false

  constructor(committer: Committer, claim: Claim) {
    this.committer = committer
    this.claim = claim
  }

  log(...parts: ReadonlyArray<unknown>): void {
    if (this.ended || this.logged > MOST_LINES) return
    const over = this.logged++ === MOST_LINES
    this.lines.push(
      over ? `This attempt has logged ${MOST_LINES} lines. The rest are dropped.` : clip(format(...parts)),
    )
    if (!this.cancelRest) this.flush()
  }

  progress(value: unknown): void {
    const text = encodeValue("The progress", value)
    if ((text?.length ?? 0) > PROGRESS_CHARS)
      throw new Refusal("limit_exceeded", `Progress may be at most ${PROGRESS_CHARS} characters of JSON.`)
    if (this.ended) return
    this.latest = text
    if (!this.cancelRest) this.flush()
  }

  /** What was spent counts even if the step has timed out, or passed to another worker. */
  usage(usage: Usage): void {
    const { bead } = this.claim
    const use = useOf(usage)
    const write = (draft: Draft): void => recordUsage(draft, [{ use, at: draft.now, bead, agent: "" }])
    this.committer.submit(bead.holder!, write, familyOf(bead)).catch(() => {})
  }

  /** Called before the result is submitted, so that the notes come first. */
  end(): void {
    this.ended = true
    this.cancelRest?.()
    this.flush()
  }

  private flush(): void {
    const { lines, latest, committer } = this
    const { id, epoch, holder, step } = this.claim.bead
    this.cancelRest = undefined
    if (lines.length === 0 && latest === undefined) return
    ;[this.lines, this.latest] = [[], undefined]
    const write = (draft: Draft): void => {
      const bead = draft.find(id)
      if (bead?.epoch !== epoch) return
      for (const message of lines) draft.emit(EventType.stepLog, bead, { step: step.ref, message })
      if (latest === undefined) return
      draft.put(revise(bead, { metadata: merge(bead.metadata, { [Key.progress]: latest }) }))
      draft.emit(EventType.stepProgress, bead, { step: step.ref, progress: JSON.parse(latest) as Json })
    }
    // In an outage the worker says so itself, and a note is not worth holding a step for.
    committer.submit(holder!, write, familyOf(this.claim.bead)).catch(() => {})
    if (!this.ended) this.cancelRest = committer.clock.after(FLUSH_MS, () => this.flush())
  }
}
