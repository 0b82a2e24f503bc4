// Reading a transcript from where the last reading stopped, while its program may be writing or replacing it.
import { type FileHandle, open } from "node:fs/promises"
import { sha256 } from "../../base/ids.ts"
import { type Row, rowOf, rowsOf } from "./format.ts"

export interface Cursor {
  /** Just after a line's end. */
  readonly offset: number
  /** Of the bytes before it, by which a file that has been rewritten is known. */
  readonly mark: string
  readonly memory: Record<string, unknown>
}

const [CHUNK, MARKED, LONGEST_LINE, NEWLINE] = [64 * 1024, 512, 64 * 1024 * 1024, 10]

const bytesAt = async (file: FileHandle, position: number, length: number): Promise<Buffer> => {
  const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(length), 0, length, position)
  return buffer.subarray(0, bytesRead)
}

const markAt = async (file: FileHandle, offset: number): Promise<string> => {
  const length = Math.min(offset, MARKED)
  return sha256((await bytesAt(file, offset - length, length)).toString("latin1")).slice(0, 12)
}

/** A line that a crash cut short is no row. */
const parse = (bytes: Buffer): Row => {
  try {
    return rowOf(JSON.parse(bytes.toString().trim()))
  } catch {
    return {}
  }
}

/** Gives where it stopped, which is before a line that has no end yet. A rewritten file is read from its start. */
export const readRows = async (
  path: string,
  from: Cursor | undefined,
  each: (row: Row, memory: Cursor["memory"]) => void,
): Promise<Cursor> => {
  const file = await open(path)
  try {
    if (path.endsWith(".json")) {
      for (const row of rowsOf(parse(await file.readFile())["messages"])) each(row, {})
      return { offset: 0, mark: "", memory: {} }
    }
    const goesOn = from !== undefined && (await markAt(file, from.offset)) === from.mark
    const memory = goesOn ? { ...from.memory } : {}
    let offset = goesOn ? from.offset : 0
    let parts: Array<Buffer> = []
    for (let position = offset; ;) {
      let rest = await bytesAt(file, position, CHUNK)
      if (rest.length === 0) return { offset, mark: await markAt(file, offset), memory }
      position += rest.length
      for (let end; (end = rest.indexOf(NEWLINE)) !== -1;) {
        each(parse(Buffer.concat([...parts, rest.subarray(0, end)])), memory)
        rest = rest.subarray(end + 1)
        ;[parts, offset] = [[], position - rest.length]
      }
      if (position - offset > LONGEST_LINE) parts = []
      else parts.push(rest)
    }
  } finally {
    await file.close()
  }
}
