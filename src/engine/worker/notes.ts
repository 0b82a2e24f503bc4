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
import type { Claim } from "./claim.ts"
import { clip } from "./result.ts"

const MOST_LINES = 10_000
const PROGRESS_CHARS = 4096
/** A loop that reports on every turn costs one write in this time. */
const FLUSH_MS = 100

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
