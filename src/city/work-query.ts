// What an agent's own `work_query` means by its output.
import * as Effect from "effect/Effect"
import { attemptPromise } from "../base/attempt.ts"
import { type GcError, Refusal } from "../base/errors.ts"
import { Processes } from "../engine/processes.ts"
import type { AgentCommandResult } from "./agents/command.ts"
import { type Agent, readRoster } from "./config/agents.ts"
import type { Place } from "./config/city.ts"

export const QUERY_MS = 30_000

/** Beads as JSON, or their ids at the start of each line. To exit with 1 and print nothing is to have no work. */
export const idsInAnswer = ({ exitCode, stdout, failure }: AgentCommandResult): Array<string> => {
  const text = stdout.trim()
  if (exitCode === 1 && (text === "" || text === "[]")) return []
  if (failure !== undefined) throw new Refusal("conflict", failure)
  if (!/^[[{]/.test(text)) return text.split("\n").flatMap((line) => /^\W*(\w[\w.]*-[\w.-]+)/.exec(line)?.[1] ?? [])
  let found: Array<{ id?: unknown } | null>
  try {
    found = [JSON.parse(text)].flat()
  } catch {
    throw new Refusal("conflict", "work_query printed JSON that cannot be read")
  }
  return found.map((item, at) => (typeof item?.id === "string" ? item.id : `#${at + 1}`))
}

/** Set for the query, which may itself call `gc hook` and must then get the built-in answer. */
export const INSIDE_QUERY = "GC_IN_WORK_QUERY"

/** Runs it as the caller. Inside the query itself there is no answer. */
export const askWorkQuery = (
  { place, store }: { readonly place: Place; readonly store: string },
  agent: Agent,
): Effect.Effect<{ readonly ids: ReadonlyArray<string>; readonly text: string } | undefined, GcError, Processes> =>
  Effect.flatMap(Processes, (processes) =>
    attemptPromise(async (signal) => {
      if (process.env[INSIDE_QUERY]) return undefined
      const { runAgentCommand } = await import("./agents/command.ts")
      const env = { ...process.env, [INSIDE_QUERY]: "1" }
      const ran = await runAgentCommand(processes, readRoster(place.city), agent, {
        key: "work_query",
        store,
        env,
        timeoutMs: QUERY_MS,
        signal,
      })
      return { ids: idsInAnswer(ran), text: ran.stdout.trimEnd() }
    }),
  )
