/** When a worker was last out of touch with the store, so that its peers may have given up on it, and it on them. */
export class Standing {
  private readonly termMs: number
  private renewedAt = performance.now()
  private lapse = -Infinity

  constructor(termMs: number) {
    this.termMs = termMs
  }

  /** Long enough for every worker with this term to have tried its next renewal. */
  get beatMs(): number {
    return this.termMs / 4
  }

  /** By `performance.now()`. It counts from a beat early, since a peer's term may have begun that much sooner. */
  lapsedAt(): number {
    const now = performance.now()
    return now - this.renewedAt > this.termMs - this.beatMs ? (this.lapse = now) : this.lapse
  }

  /** Its lock was lost, or has just been taken again. */
  shaken(): void {
    this.lapse = performance.now()
  }

  async renew(write: () => Promise<void>): Promise<void> {
    const began = performance.now()
    await write()
    this.lapsedAt()
    this.renewedAt = Math.max(this.renewedAt, began)
  }
}
