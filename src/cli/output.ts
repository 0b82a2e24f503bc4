// Everything that gc prints goes through here. Writes are synchronous, so that exiting never cuts them short.
import { writeSync } from "node:fs"
import * as Effect from "effect/Effect"
import { layOut, withColour, withoutColour } from "./style.ts"

export { paint, paintState } from "./style.ts"

const FULL_PIPE_PAUSE_MS = 2

/** False once the reader has gone. */
const writeAll = (descriptor: 1 | 2, text: string | Buffer): boolean => {
  const bytes = Buffer.from(text)
  for (let written = 0; written < bytes.length;) {
    try {
      written += writeSync(descriptor, bytes, written)
    } catch (error) {
      const code = error instanceof Error && "code" in error ? error.code : undefined
      if (code === "EPIPE" || code === "ECONNRESET") return false
      if (code !== "EAGAIN") throw error
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, FULL_PIPE_PAUSE_MS)
    }
  }
  return true
}

// Escape sequences, control characters other than tab and newline, and the marks that reorder text.
const CONTROLS =
  // oxlint-disable-next-line no-control-regex
  /\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g

const harmless = (text: string): string => text.replace(CONTROLS, "")

/** Text from a user, made fit for one line of a table. */
export const oneLine = (text: string): string => harmless(text).replace(/[\t\n]+/g, " ")

/** Writes exactly this, escape sequences included. A closed pipe interrupts the command. */
export const printRaw = (text: string | Buffer): Effect.Effect<void> =>
  Effect.suspend(() => (writeAll(1, text) ? Effect.void : Effect.interrupt))

/** Prints lines for people, without anything that could steer their terminal. No lines print nothing. */
export const print = (text: string | ReadonlyArray<string>): Effect.Effect<void> =>
  printRaw(withColour(harmless(typeof text === "string" ? `${text}\n` : text.map((line) => `${line}\n`).join(""))))

/** JSON itself escapes only some of what can steer a terminal. */
export const jsonLine = (value: unknown): string =>
  `${JSON.stringify(value)}\n`.replace(
    /[\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g,
    (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`,
  )

/** Prints a value as one line of JSON. */
export const printJson = (value: unknown): Effect.Effect<void> => printRaw(jsonLine(value))

/** Prints a command's result in the envelope that `--json` promises. */
export const printResult = (fields: object): Effect.Effect<void> =>
  printJson({ schema_version: "1", ok: true, ...fields })

/** Prints a warning or an error. */
export const printError = (text: string): Effect.Effect<void> =>
  Effect.sync(() => void writeAll(2, `${withoutColour(harmless(text))}\n`))

/** Lines with their cells aligned, which fit a terminal. The last column is not padded, so it may be long. */
export const columns = (rows: ReadonlyArray<ReadonlyArray<string>>): Array<string> =>
  layOut(rows.map((row) => row.map(oneLine)))
