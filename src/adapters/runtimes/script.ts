import { randomUUID } from "node:crypto"
import type { Script } from "../../city/runtime/protocol.ts"
import { RuntimeError } from "../../city/runtime/service.ts"
import { run } from "../processes/run.ts"

export const scriptAt =
  (program: string): Script =>
  async (args, { input, env, signal = new AbortController().signal } = {}) => {
    signal.throwIfAborted()
    const [operation] = args
    const timeoutMs = operation === "start" || operation === "provision" ? 120_000 : 30_000
    const result = await run(
      {
        program,
        args,
        cwd: process.cwd(),
        env: { ...process.env, ...env },
        tag: randomUUID(),
        timeoutMs,
        signal,
        keepBytes: 2 ** 22,
      },
      { input, spareGroup: true },
    )
    if (result.ended === "unstarted") throw new RuntimeError(result.message)
    signal.throwIfAborted()
    if (result.ended !== "exited") throw new RuntimeError(`${operation} did not end in ${timeoutMs / 1000} s`)
    return { operation, code: result.exitCode, stdout: result.stdout, stderr: result.stderr }
  }
