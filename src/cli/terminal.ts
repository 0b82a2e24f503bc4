// Asking, and showing that work goes on. Both use standard error, so that a command's output stays its own.
import { writeSync } from "node:fs"
import { createInterface } from "node:readline"
import { isatty } from "node:tty"
import * as Effect from "effect/Effect"
import { formatDuration } from "../base/duration.ts"
import { Refusal } from "../base/errors.ts"
import { oneLine, printError } from "./output.ts"

/** Reads one line of standard input, whatever that is. */
export const saysYes = (question: string): Effect.Effect<boolean> =>
  Effect.zipRight(
    printError(`${oneLine(question)} [y/N]`),
    Effect.promise(async () => {
      for await (const line of createInterface({ input: process.stdin })) return /^y(es)?$/i.test(line.trim())
      return false
    }),
  )

/** For what cannot be undone. With nobody there to ask, only `force` lets it go on. */
export const confirm = (question: string, force: boolean): Effect.Effect<void, Refusal> =>
  Effect.gen(function* () {
    if (force) return
    if (!isatty(0))
      yield* new Refusal("invalid_argument", `${question} There is no terminal to ask. To go ahead, use --force.`)
    else if (!(yield* saysYes(question))) yield* new Refusal("closed", "nothing was changed.")
  })

const [DELAY_MS, FRAME_MS] = [500, 250]
const FRAMES = "|/-\\"

/** Once the work has taken half a second, a terminal shows the label and the time so far. */
export const withProgress = <A, E, R>(label: string, work: Effect.Effect<A, E, R>): Effect.Effect<A, E, R> =>
  !isatty(2) || process.env["TERM"] === "dumb"
    ? work
    : Effect.acquireUseRelease(
        Effect.sync(() => {
          const began = Date.now()
          let frame = 0
          // The cursor goes back to the start, so that whatever is printed meanwhile takes the line over.
          const draw = (): void => {
            const spent = Date.now() - began
            if (spent >= DELAY_MS)
              writeSync(
                2,
                `\x1b[?7l${FRAMES[frame++ % FRAMES.length]} ${oneLine(label)} (${formatDuration(Math.ceil(spent / 1000) * 1000)})\x1b[K\x1b[?7h\r`,
              )
          }
          return setInterval(draw, FRAME_MS).unref()
        }),
        () => work,
        (timer) =>
          Effect.sync(() => {
            clearInterval(timer)
            writeSync(2, "\x1b[K")
          }),
      )
