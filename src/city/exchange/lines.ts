// Lines of text from a stream, as people save them.
import { isUtf8 } from "node:buffer"
import { InvalidInput, isGcError, messageOf } from "../../base/errors.ts"

/** As in Beads. */
const LONGEST_LINE = 64 * 2 ** 20

export const badLine = (file: string, line: number | undefined, message: string): InvalidInput =>
  new InvalidInput([{ severity: "error", file, line, message }])

/** Windows PowerShell's `>` writes UTF-16. */
async function* asUtf8(chunks: AsyncIterable<Buffer>): AsyncIterable<Buffer> {
  let decoder: InstanceType<typeof TextDecoder> | false | undefined
  for await (const chunk of chunks) {
    decoder ??= chunk[0] === 0xff && new TextDecoder("utf-16le")
    yield decoder ? Buffer.from(decoder.decode(chunk, { stream: true })) : chunk
  }
}

export async function* linesOf(name: string, open: () => AsyncIterable<Buffer>): AsyncIterable<string> {
  let [number, size] = [1, 0]
  let parts: Array<Buffer> = []
  const add = (part: Buffer): void => {
    parts.push(part)
    if ((size += part.length) > LONGEST_LINE) throw badLine(name, number, "the line is longer than 64 MiB")
  }
  const take = (): string => {
    const bytes = parts.length === 1 ? parts[0]! : Buffer.concat(parts)
    if (!isUtf8(bytes)) throw badLine(name, number, "the line is not UTF-8 text")
    ;[parts, size, number] = [[], 0, number + 1]
    // This also takes off a byte-order mark and a carriage return.
    return bytes.toString().trim()
  }
  try {
    for await (const chunk of asUtf8(open())) {
      let start = 0
      for (let end; (end = chunk.indexOf(10, start)) !== -1; start = end + 1) {
        add(chunk.subarray(start, end))
        yield take()
      }
      add(chunk.subarray(start))
    }
  } catch (error) {
    throw isGcError(error) ? error : badLine(name, undefined, `cannot be read: ${messageOf(error)}`)
  }
  yield take()
}
