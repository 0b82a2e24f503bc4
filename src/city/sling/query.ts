// Routing by an agent's own `sling_query`. It runs after the sling's commit, since it must find the bead in the store.
import * as Effect from "effect/Effect"
import { attemptPromise } from "../../base/attempt.ts"
import { type GcError, Refusal } from "../../base/errors.ts"
import { Key } from "../../base/keys.ts"
import { Processes } from "../../engine/processes.ts"
import { Store } from "../../engine/store.ts"
import { agentCommand, runAgentCommand } from "../agents/command.ts"
import type { Agent, Roster } from "../config/agents.ts"
import { sessionNameOf } from "../session-name.ts"

const TIMEOUT_MS = 30_000

/** One that only spells out the default is not run, so that the sling stays one commit. */
export const hasOwnQuery = (roster: Roster, agent: Agent): boolean => {
  const words = agentCommand(roster, agent, "sling_query")?.trim().split(/\s+/).join(" ")
  return !!words && words !== `bd update {} --set-metadata ${Key.routedTo}=${agent.address}`
}

export const routeByQuery = (
  roster: Roster,
  agent: Agent,
  beadIds: ReadonlyArray<string>,
  store: string | undefined,
): Effect.Effect<void, GcError, Processes | Store> =>
  Effect.flatMap(Effect.zip(Processes, Store), ([processes, { name }]) =>
    attemptPromise(async (signal) => {
      // A city's first write is rehearsed in memory, where no command could find the bead.
      if (name === ":memory:") return
      const env = agent.isPool ? {} : { GC_SLING_TARGET: sessionNameOf(roster.city, agent.address) }
      for (const [at, beadId] of beadIds.entries()) {
        const command = { key: "sling_query", store, env, beadId, timeoutMs: TIMEOUT_MS, signal } as const
        const { failure } = await runAgentCommand(processes, roster, agent, command)
        if (failure === undefined) continue
        throw new Refusal(
          "conflict",
          `${failure}\nKept, but not routed: ${beadIds.slice(at).join(", ")}. Sling by id to try again.`,
        )
      }
    }),
  )
