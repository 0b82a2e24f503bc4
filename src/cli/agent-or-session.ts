import * as Effect from "effect/Effect"
import { type GcError, Refusal } from "../base/errors.ts"
import type { SessionFacts } from "../city/prompts/variables.ts"
import type { Globals } from "./frontend/command.ts"

/** The agent that `--agent` names, or the one whose session `--session` does. */
export const agentOrSession = (
  agent: string | undefined,
  session: string | undefined,
): Effect.Effect<{ readonly agent: string | undefined; readonly facts: SessionFacts }, GcError, Globals> =>
  Effect.gen(function* () {
    if (session === undefined) return { agent, facts: {} }
    if (agent !== undefined) return yield* new Refusal("invalid_argument", "give --agent or --session, not both")
    const { sessionCalled } = yield* Effect.promise(() => import("./session/subject.ts"))
    const { template, alias, workDir } = yield* sessionCalled(session)
    return { agent: template, facts: { name: alias, workDir } }
  })
