/** Time as the engine sees it, so that tests can supply their own. */
export interface Clock {
  /** Milliseconds since the epoch. */
  now(): number
  /** Calls `fire` once after a delay of any length. The result cancels it. */
  after(millis: number, fire: () => void): () => void
}

const LONGEST_TIMEOUT = 2 ** 31 - 1

export const systemClock: Clock = {
  now: Date.now,
  after(millis, fire) {
    let timer: NodeJS.Timeout
    const arm = (left: number): void => {
      timer =
        left > LONGEST_TIMEOUT
          ? setTimeout(arm, LONGEST_TIMEOUT, left - LONGEST_TIMEOUT)
          : setTimeout(fire, Math.ceil(left))
    }
    arm(Math.max(0, millis))
    return () => clearTimeout(timer)
  },
}

/** Waits for `promise`, but no longer than `millis`. True if it settled in time. */
export const settlesWithin = (clock: Clock, millis: number, promise: Promise<unknown>): Promise<boolean> =>
  new Promise((resolve) => {
    const cancel = clock.after(millis, () => resolve(false))
    const settled = (): void => {
      cancel()
      resolve(true)
    }
    promise.then(settled, settled)
  })

/** A clock that runs as the system's does, and can also be put forward. */
export class SkippingClock implements Clock {
  private offset: number
  private readonly timers = new Set<{ readonly at: number; readonly fire: () => void; cancel: () => void }>()

  constructor(start: number = Date.now()) {
    this.offset = start - Date.now()
  }

  now(): number {
    return Date.now() + this.offset
  }

  after(millis: number, fire: () => void): () => void {
    const timer = {
      at: this.now() + millis,
      fire: (): void => {
        this.timers.delete(timer)
        fire()
      },
      cancel: (): void => {},
    }
    timer.cancel = systemClock.after(millis, timer.fire)
    this.timers.add(timer)
    return () => {
      this.timers.delete(timer)
      timer.cancel()
    }
  }

  /** Jumps ahead at once, as a machine does that was asleep. The timers that it passes fire next, in their order. */
  skip(millis: number): void {
    this.offset += millis
    for (const timer of [...this.timers].sort((a, b) => a.at - b.at)) {
      timer.cancel()
      timer.cancel = systemClock.after(timer.at - this.now(), timer.fire)
    }
  }
}
