import { once } from "node:events"
import * as Effect from "effect/Effect"
import { logFile } from "../../city/supervisor/files.ts"
import { DETACHED } from "../../city/supervisor/launch.ts"
import { appendLog, stamped } from "../../city/supervisor/log.ts"
import { type Handover, type Reply, failureOf } from "../../city/supervisor/protocol.ts"
import { ALREADY_RUNNING_EXIT, supervise } from "../../city/supervisor/supervise.ts"
import { type Command, command } from "../frontend/command.ts"
import { oneLine, print, printError } from "../output.ts"
import { self } from "./self.ts"

const isDetached = process.env[DETACHED] === "1" && process.send !== undefined

/** A parent that has died leaves a supervisor all the same. */
const fromParent = async (): Promise<Handover> =>
  ((await Promise.race([once(process, "message"), once(process, "disconnect")]))[0] as Handover | undefined) ?? {}

const tellParent = (reply: Reply): Effect.Effect<void> =>
  isDetached ? Effect.async((resume) => void process.send!(reply, () => resume(Effect.void))) : Effect.void

const log = (message: string): void => {
  const line = stamped(oneLine(message))
  if (process.env["GC_SUPERVISOR_LOG_TEE"] !== "0" || isDetached) appendLog(logFile(self.home), line)
  if (!isDetached) Effect.runSyncExit(print(line))
}

export const run: Command = command({
  summary: "Run the supervisor in the foreground",
  details: "Ctrl-C or SIGTERM ends it and leaves agents working. It exits with 3 if another is running.",
  examples: ["gc supervisor run"],
  run: () =>
    Effect.gen(function* () {
      const handover = isDetached && process.connected ? yield* Effect.promise(fromParent) : {}
      const ready = tellParent({ value: null })
      const supervising = supervise(self, { handover, log, ready: () => void Effect.runFork(ready) })
      if (yield* Effect.tapError(supervising, (error) => tellParent({ failure: failureOf(error) }))) return 0
      yield* isDetached ? ready : printError(`gc supervisor run: a supervisor is already serving ${self.home}`)
      return ALREADY_RUNNING_EXIT
    }),
})
