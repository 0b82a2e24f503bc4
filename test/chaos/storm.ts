// Three worker processes, and the faults that befall them and their server.
import { type ChildProcess, fork } from "node:child_process"
import { once } from "node:events"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import fc from "fast-check"

export interface StormOptions {
  readonly dir: string
  readonly store: string
  readonly seed: number
  readonly pace: number
  readonly restart: (() => Promise<void>) | undefined
}

const WORKERS = 3

const endless = function* <A>(arbitrary: fc.Arbitrary<A>, seed: number): Generator<A> {
  const drawn = fc.sample(fc.noBias(arbitrary), { seed, numRuns: 1000 })
  for (;;) yield* drawn
}

export class Storm {
  readonly counts = { kills: 0, freezes: 0, restarts: 0 }
  /** Workers that ended without being killed. */
  readonly crashes: Array<string> = []
  private readonly options: StormOptions
  private readonly children: Array<ChildProcess> = []
  private readonly ending = new AbortController()
  private blowing: Promise<unknown> | undefined

  constructor(options: StormOptions) {
    this.options = options
    process.on("exit", () => this.children.forEach((child) => child.kill("SIGKILL")))
  }

  /** Whether each kind of fault has happened. */
  get isComplete(): boolean {
    const { kills, freezes, restarts } = this.counts
    return kills > 0 && freezes > 0 && (restarts > 0 || !this.options.restart)
  }

  async begin(): Promise<void> {
    await Promise.all(Array.from({ length: WORKERS }, (_, slot) => this.spawn(slot)))
    this.blowing = Promise.all([this.harmWorkers(), this.restartServer()])
  }

  async end(): Promise<void> {
    this.ending.abort()
    await this.blowing
    await Promise.all(this.children.map((child) => this.kill(child)))
  }

  /** False if the storm ended first. */
  private pause(millis: number): Promise<boolean> {
    return sleep(millis, true, { signal: this.ending.signal }).catch(() => false)
  }

  private async spawn(slot: number): Promise<void> {
    const { dir, store } = this.options
    const child = (this.children[slot] = fork(join(import.meta.dirname, "worker.mjs"), [dir, store]))
    child.on("exit", (code, signal) => {
      if (signal !== "SIGKILL") this.crashes.push(`Worker ${child.pid} ended by itself, with ${code ?? signal}.`)
    })
    await Promise.race([once(child, "message"), once(child, "exit")])
  }

  private async kill(child: ChildProcess): Promise<void> {
    if (child.kill("SIGKILL")) await once(child, "exit")
  }

  private async harmWorkers(): Promise<void> {
    const { seed, pace } = this.options
    const blow = fc.record({
      after: fc.integer({ min: 1000, max: 4000 }),
      slot: fc.nat(WORKERS - 1),
      freezeMs: fc.option(fc.integer({ min: 1000, max: 5000 }), { freq: 2 }),
    })
    // A worker that is frozen or still starting is spared, and the others are not.
    const spared = new Map<number, Promise<unknown>>()
    for (const { after, slot, freezeMs } of endless(blow, seed)) {
      if (!(await this.pause(after / pace))) break
      if (spared.has(slot) || spared.size === WORKERS - 1) continue
      const child = this.children[slot]!
      this.counts[freezeMs === null ? "kills" : "freezes"]++
      if (freezeMs !== null) child.kill("SIGSTOP")
      const back =
        freezeMs === null
          ? this.kill(child).then(() => this.spawn(slot))
          : this.pause(freezeMs).then(() => child.kill("SIGCONT"))
      spared.set(
        slot,
        back.then(() => spared.delete(slot)),
      )
    }
    await Promise.all(spared.values())
  }

  private async restartServer(): Promise<void> {
    const { seed, pace, restart } = this.options
    for (const after of endless(fc.integer({ min: 5000, max: 20_000 }), seed)) {
      // Never within the grace that follows a restart, or no dead worker would ever be given up.
      if (!restart || !(await this.pause(Math.max(after / pace, 5000)))) break
      await restart()
      this.counts.restarts++
    }
  }
}
