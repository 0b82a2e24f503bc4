// A worker's count of what it has taken on, across the lanes that commit for it.
import type { Admission } from "./admission.ts"
import { type Claim, SUSPECT_AFTER } from "./claim.ts"
import type { Execution } from "./execution.ts"

interface Share {
  /** Results that are not stored yet. Their slots are kept for what follows from them. */
  finishing: number
  /** What the commit under way is claiming. */
  admission: Admission | undefined
  /** Whether its next in line is a suspect, which waits for the worker to empty. */
  draining: boolean
}

const isSuspect = (claim: Claim | undefined): boolean => claim !== undefined && claim.bead.lost >= SUSPECT_AFTER

export class Slots {
  readonly running = new Set<Execution>()
  private readonly unreported = new Set<Claim>()
  /** By run or limiter: how many claims are unreported. */
  private readonly held = new Map<string, number>()
  private readonly shares: ReadonlyArray<Share>
  private readonly concurrency: number
  /** While a suspect runs, nothing else does. */
  private alone = false

  constructor(concurrency: number, lanes: number) {
    this.concurrency = concurrency
    this.shares = Array.from({ length: lanes }, () => ({ finishing: 0, admission: undefined, draining: false }))
  }

  get free(): number {
    return this.alone ? 0 : this.concurrency - this.running.size
  }

  /** Whether every claim has been reported. */
  get idle(): boolean {
    return this.held.size === 0
  }

  roomFor(lane: number): number {
    let room = this.free
    for (const { finishing, admission, draining } of this.others(lane)) {
      // Of two lanes that are both draining, the first goes first.
      if ((draining && !(lane === 0 && this.shares[0]!.draining)) || isSuspect(admission?.claims[0])) return 0
      room -= Math.max(finishing, admission?.claims.length ?? 0)
    }
    return Math.max(room, 0)
  }

  isEmptyFor(lane: number): boolean {
    return this.running.size === 0 && this.others(lane).every(({ admission }) => !admission?.claims.length)
  }

  /** The other lanes that have waited for the worker to empty, if it now has. */
  drained(lane: number): Array<number> {
    if (this.running.size > 0 || (lane === 0 && this.shares[0]!.draining)) return []
    return this.shares.flatMap(({ draining }, index) => (draining && index !== lane ? index : []))
  }

  /** The subjects that other lanes are claiming. */
  takenBeside(lane: number): Set<string> {
    return new Set(
      this.others(lane).flatMap(({ admission }) => [...(admission?.claimed ?? [])].map((job) => job.subject)),
    )
  }

  holds(runId: string): boolean {
    return this.held.has(runId)
  }

  /** Every claim that is this worker's, or may be about to be. */
  claims(): Array<Claim> {
    return [...this.unreported, ...this.shares.flatMap(({ admission }) => admission?.claims ?? [])]
  }

  claiming(lane: number, admission: Admission): void {
    this.shares[lane]!.admission = admission
  }

  /** The lane's commit has ended, well or not. */
  committed(lane: number, draining: boolean): void {
    Object.assign(this.shares[lane]!, { admission: undefined, draining })
  }

  started(execution: Execution): void {
    const { claim } = execution
    this.count(claim, 1)
    this.unreported.add(claim)
    this.running.add(execution)
    this.alone ||= isSuspect(claim)
  }

  ended(lane: number, execution: Execution): void {
    this.running.delete(execution)
    this.shares[lane]!.finishing++
    this.alone = false
  }

  reported(lane: number, claim: Claim): void {
    this.count(claim, -1)
    this.unreported.delete(claim)
    this.shares[lane]!.finishing--
  }

  private count({ bead }: Claim, by: 1 | -1): void {
    for (const id of [bead.runId, ...(bead.step.limits?.map((limit) => limit.id) ?? [])]) {
      const left = (this.held.get(id) ?? 0) + by
      if (left > 0) this.held.set(id, left)
      else this.held.delete(id)
    }
  }

  private others(lane: number): Array<Share> {
    return this.shares.filter((_, index) => index !== lane)
  }
}
