// Changes to time that let a test prove what woke something, without measuring how long it took.
import { onTestFinished, vi } from "vitest"
import { systemClock } from "../../src/base/clock.ts"

const SWEEP_MS = 10_000

/** Holds back the engine's safety net in this process, so that a lost wake-up hangs. Gives a way to sweep by hand. */
export const withoutSweeps = (): (() => void) => {
  const after = systemClock.after.bind(systemClock)
  const held = new Set<() => void>()
  const spy = vi
    .spyOn(systemClock, "after")
    .mockImplementation((millis, fire) =>
      millis === SWEEP_MS ? (held.add(fire), () => void held.delete(fire)) : after(millis, fire),
    )
  onTestFinished(() => spy.mockRestore())
  return () => Array.from(held).forEach((fire) => (held.delete(fire), fire()))
}

/** Gives a way to make this process believe that it has waited longer than it has. */
export const skippingTime = (): ((millis: number) => void) => {
  const now = performance.now.bind(performance)
  let skipped = 0
  const spy = vi.spyOn(performance, "now").mockImplementation(() => now() + skipped)
  onTestFinished(() => spy.mockRestore())
  return (millis) => void (skipped += millis)
}
