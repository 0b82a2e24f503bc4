// Whether an agent took a message, judged from its output. Movement alone proves nothing: it may be an echo or a clock.
import { setTimeout as sleep } from "node:timers/promises"
import { settlesWithin, systemClock } from "../../base/clock.ts"
import { messageOf } from "../../base/errors.ts"
import type { Delivery } from "../../city/runtime/service.ts"
import type { Sending } from "./driver.ts"

export const RECEIPT_LINES = 200

export type Screen = () => Promise<string>

/** True if the screen came to pass the test in time. */
export const shows = async (
  screen: Screen,
  test: (text: string) => boolean,
  millis: number,
  signal: AbortSignal,
): Promise<boolean> => {
  const until = performance.now() + millis
  for (let wait = 10; !test(await screen()); wait = Math.min(wait * 2, 200)) {
    if (performance.now() >= until) return false
    await sleep(wait, null, { signal })
  }
  return true
}

/** False if the time ran out first. */
export const waitFor = async (promise: Promise<unknown>, millis: number, signal: AbortSignal): Promise<boolean> => {
  signal.throwIfAborted()
  const aborted = new Promise((done) => signal.addEventListener("abort", done, { once: true }))
  const settled = await settlesWithin(systemClock, millis, Promise.race([promise, aborted]))
  signal.throwIfAborted()
  return settled
}

export const unconfirmed = (reason: string): Delivery => ({ confirmed: false, reason })

/** Waits for one more receipt than there was `before`. The text is out, so a failure now only leaves it unconfirmed. */
export const awaitReceipt = async (
  screen: Screen,
  before: string,
  text: string,
  { receipt, timeoutMs, signal }: Sending,
): Promise<Delivery> => {
  if (!receipt) return unconfirmed("there is no receipt to look for")
  const pattern = new RegExp(receipt, `${receipt.flags.replace("g", "")}g`)
  const count = (output: string): number => output.match(pattern)?.length ?? 0
  if (count(text) > 0) return unconfirmed("the text itself looks like the receipt")
  return shows(screen, (now) => count(now) > count(before), timeoutMs, signal).then(
    (seen) => (seen ? { confirmed: true } : unconfirmed(`the agent showed no receipt in ${timeoutMs} ms`)),
    (error: unknown) => unconfirmed(messageOf(error)),
  )
}
