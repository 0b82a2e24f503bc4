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
