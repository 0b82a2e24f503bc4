// `supervisor.log`, and the one before it.
import {
  appendFileSync,
  closeSync,
  copyFileSync,
  existsSync,
  openSync,
  readFileSync,
  readSync,
  statSync,
  truncateSync,
  watch,
} from "node:fs"
import { basename, dirname } from "node:path"

const LARGEST_BYTES = 4 * 2 ** 20
const LONGEST_LINE = 4000

const sizeOf = (file: string): number => statSync(file, { throwIfNoEntry: false })?.size ?? 0

export const stamped = (text: string): string =>
  `${new Date().toISOString()} ${text.length > LONGEST_LINE ? `${text.slice(0, LONGEST_LINE)}…` : text}`

export const appendLog = (file: string, line: string): void => {
  try {
    if (sizeOf(file) > LARGEST_BYTES) {
      // Not renamed, since standard error is open on it.
      copyFileSync(file, `${file}.1`)
      truncateSync(file)
    }
    appendFileSync(file, `${line}\n`, { mode: 0o600 })
  } catch {
    // A full disk must not end the supervisor, and there is nowhere left to say so.
  }
}

const readFrom = (file: string, start: number, end: number): Buffer => {
  const [descriptor, bytes] = [openSync(file, "r"), Buffer.alloc(end - start)]
  try {
    return bytes.subarray(0, readSync(descriptor, bytes, 0, bytes.length, start))
  } finally {
    closeSync(descriptor)
  }
}

const linesOf = (text: string): Array<string> => text.split("\n").slice(0, -1)

/** The last `count` lines and then, if it `follows`, each new batch for as long as the process lives. */
export async function* readLog(file: string, count: number, follows: boolean): AsyncGenerator<Array<string>, void> {
  // Upstream's supervisor may have left a log of any size.
  let offset = Math.max(0, sizeOf(file) - 2 * LARGEST_BYTES)
  const fresh = (): Array<string> => {
    const size = sizeOf(file)
    if (size < offset) offset = 0
    if (size === offset) return []
    const bytes = readFrom(file, offset, size)
    offset += bytes.lastIndexOf("\n") + 1
    return linesOf(bytes.toString())
  }
  let wake = (): void => {}
  if (follows) watch(dirname(file), (_, name) => name === basename(file) && wake())
  const recent = fresh()
  const older = recent.length < count && existsSync(`${file}.1`) ? linesOf(readFileSync(`${file}.1`, "utf8")) : []
  yield count === 0 ? [] : [...older, ...recent].slice(-count)
  if (!follows) return
  for (;;) {
    const changed = new Promise<void>((resolve) => (wake = resolve))
    const lines = fresh()
    if (lines.length > 0) yield lines
    else await changed
  }
}
