// What a coding agent tells its hooks, on their standard input.
import type { Readable } from "node:stream"
import { text } from "node:stream/consumers"

export interface HookInput {
  readonly conversation: string | undefined
  /** Whether the conversation has just lost what it was told at its start. */
  readonly hasForgotten: boolean
}

/** An agent that runs the command by hand may leave its input open. */
const PATIENCE_MS = 500
/** It will be an argument of a command, so it must not pass for a flag. */
const CONVERSATION = /^\w[\w.:-]{0,199}$/

export const readHookInput = async (
  input: Readable & { isTTY?: boolean },
  env: NodeJS.ProcessEnv,
): Promise<HookInput> => {
  const timer = setTimeout(() => input.destroy(), PATIENCE_MS)
  const said = await (input.isTTY ? Promise.resolve("") : text(input))
    .then((json) => ({ ...(JSON.parse(json) as Record<string, unknown>) }))
    .catch((): Record<string, unknown> => ({}))
  clearTimeout(timer)
  const ids = [env["GC_PROVIDER_SESSION_ID"], ...["session_id", "sessionId", "conversation_id"].map((key) => said[key])]
  return {
    conversation: ids.find((id): id is string => typeof id === "string" && CONVERSATION.test(id)),
    hasForgotten: said["source"] === "compact" || said["source"] === "clear",
  }
}
