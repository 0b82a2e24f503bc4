// Becoming the one supervisor of a `GC_HOME`, and answering its socket.
import { chmodSync, existsSync, rmSync, statSync, watch } from "node:fs"
import { type Socket, createServer } from "node:net"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { attempt, attemptPromise } from "../../base/attempt.ts"
import { type GcError, Refusal } from "../../base/errors.ts"
import { inTurnAt } from "../edit/turn.ts"
import { makePrivateDirectory, socketFile } from "./files.ts"
import { type Handlers, type Reply, failureOf } from "./protocol.ts"
import { bind, dial, readLine } from "./socket.ts"

const replyTo = async (line: string, handlers: Handlers): Promise<Reply> => {
  try {
    const { call, request } = JSON.parse(line) as { call: keyof Handlers; request: never }
    if (!Object.hasOwn(handlers, call)) throw new Refusal("invalid_argument", `the supervisor cannot "${call}"`)
    return { value: await handlers[call](request) }
  } catch (error) {
    return { failure: failureOf(error) }
  }
}

const isAnswered = async (file: string): Promise<boolean> => (await dial(file))?.destroy() !== undefined

/**
 * Answers until the scope closes. False if another supervisor does. `lost` is called if the socket is deleted, since
 * no command could then reach this process, and nothing would keep a second one out.
 */
export const takeControl = (
  home: string,
  handlers: Handlers,
  lost: () => void,
): Effect.Effect<boolean, GcError, Scope.Scope> =>
  Effect.gen(function* () {
    const [directory, file] = [yield* attempt(() => makePrivateDirectory(home)), socketFile(home)]
    if (yield* attemptPromise(() => isAnswered(join(home, "supervisor.sock"))))
      return yield* new Refusal(
        "conflict",
        `Gas City's own supervisor is serving ${home}. Stop it with its own gc, or set GC_HOME to another directory.`,
      )
    const answer = async (socket: Socket): Promise<void> => {
      const line = await readLine(socket)
      if (line !== undefined) socket.end(`${JSON.stringify(await replyTo(line, handlers))}\n`)
    }
    const server = createServer((socket) => void answer(socket))
    const listen = attemptPromise(async () => {
      if (await isAnswered(file)) return false
      await bind(server, file)
      chmodSync(file, 0o600)
      return true
    })
    if (!(yield* inTurnAt(directory, "socket", listen))) return false
    const { ino } = statSync(file)
    const isOurs = (): boolean => existsSync(file) && statSync(file).ino === ino
    const watcher = watch(directory, () => isOurs() || lost()).on("error", () => {})
    // The server ends with the process. Closing it would delete the file by name, and that may be a successor's.
    yield* Effect.addFinalizer(() =>
      Effect.sync(() => {
        watcher.close()
        if (isOurs()) rmSync(file)
      }),
    )
    return true
  })
