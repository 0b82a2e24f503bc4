// The control socket: a line of JSON each way. Listening on it is also what makes a process the supervisor, because
// the system refuses connections from the moment that the listener dies, however it dies.
import { once } from "node:events"
import { existsSync, mkdtempSync, rmSync, symlinkSync } from "node:fs"
import { type Server, type Socket, connect } from "node:net"
import { basename, dirname, join } from "node:path"
import type * as Effect from "effect/Effect"
import { attemptPromise } from "../../base/attempt.ts"
import { type GcError, Refusal, messageOf } from "../../base/errors.ts"
import { socketFile } from "./files.ts"
import { type Answer, type Calls, type Reply, type Request, valueOf } from "./protocol.ts"

/** macOS has room for 104 bytes and Linux for 108, and a longer path is cut short without an error. */
const LONGEST_ADDRESS = 100
const LONGEST_LINE = 16 * 2 ** 20

/** A path that is too long is reached through a link that lasts only as long as it is needed. */
const atAddress = async <A>(file: string, use: (address: string) => Promise<A>): Promise<A> => {
  if (Buffer.byteLength(file) <= LONGEST_ADDRESS) return use(file)
  const directory = mkdtempSync("/tmp/gc-")
  try {
    symlinkSync(dirname(file), join(directory, "to"))
    return await use(join(directory, "to", basename(file)))
  } finally {
    rmSync(directory, { recursive: true })
  }
}

/** Nothing if nobody listens. */
export const dial = async (file: string): Promise<Socket | undefined> => {
  if (!existsSync(file)) return undefined
  try {
    return await atAddress(file, async (address) => {
      const socket = connect(address)
      await once(socket, "connect")
      return socket
    })
  } catch (error) {
    if (/^(ENOENT|ECONNREFUSED|ECONNRESET|ENOTSOCK)$/.test(String((error as NodeJS.ErrnoException).code)))
      return undefined
    throw new Refusal("conflict", `cannot reach the supervisor at ${file}: ${messageOf(error)}`)
  }
}

export const bind = async (server: Server, file: string): Promise<void> => {
  rmSync(file, { force: true })
  await atAddress(file, (address) => once(server.listen(address), "listening")).catch((error: unknown) => {
    throw new Refusal("conflict", `cannot listen at ${file}: ${messageOf(error)}`)
  })
}

/** Nothing if the connection ends first. */
export const readLine = (socket: Socket): Promise<string | undefined> =>
  new Promise((resolve) => {
    let text = ""
    socket.setEncoding("utf8").on("data", (more: string) => {
      text += more
      if (more.includes("\n")) resolve(text.slice(0, text.indexOf("\n")))
      else if (text.length > LONGEST_LINE) socket.destroy()
    })
    socket.on("error", () => {}).on("close", () => resolve(undefined))
  })

/** Nothing if no supervisor runs, or if it ends before it answers. */
export const ask = <Name extends keyof Calls>(
  home: string,
  call: Name,
  request: Request<Name>,
): Effect.Effect<Answer<Name> | undefined, GcError> =>
  attemptPromise(async (signal) => {
    const socket = await dial(socketFile(home))
    if (!socket) return undefined
    signal.addEventListener("abort", () => socket.destroy())
    const answer = readLine(socket)
    socket.write(`${JSON.stringify({ call, request })}\n`)
    const line = await answer
    socket.destroy()
    return line === undefined ? undefined : valueOf(JSON.parse(line) as Reply<Answer<Name>>)
  })
