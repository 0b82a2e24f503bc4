import { type Clock, systemClock } from "../../base/clock.ts"

/**
 * A clock that stands still until it is moved, so that two waits of an hour end after exactly two.
 * Its timers also fire once their delay has really passed: a step that hangs still times out.
 */
export class StillClock implements Clock {
  private time: number
  private readonly timers = new Set<{ readonly at: number; readonly fire: () => void }>()

  constructor(start: number) {
    this.time = start
  }

  now(): number {
    return this.time
  }

  after(millis: number, fire: () => void): () => void {
    const cancel = (): boolean => {
      cancelReal()
      return this.timers.delete(timer)
    }
    const once = (): void => {
      if (cancel()) fire()
    }
    const timer = { at: this.time + millis, fire: once }
    const cancelReal = systemClock.after(millis, timer.fire)
    this.timers.add(timer)
    return cancel
  }

  /** A timer that repeats fires once, however far this goes. */
  moveTo(time: number): void {
    this.time = Math.max(this.time, time)
    const due = [...this.timers].filter(({ at }) => at <= this.time)
    for (const timer of due.sort((a, b) => a.at - b.at)) timer.fire()
  }
}
