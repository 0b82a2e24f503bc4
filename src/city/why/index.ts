import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { Refusal } from "../../base/errors.ts"
import { findBeads } from "../../engine/read/beads.ts"
import { readRoster } from "../config/agents.ts"
import type { Place } from "../config/city.ts"
import { readCensus, sessionNamed } from "../sessions/read.ts"
import { sessionOf } from "../sessions/record.ts"
import { seatFor } from "../sessions/seats.ts"
import { agentAt } from "../sessions/stage.ts"
import { type Answer, hindranceOf, type Inquiry, whyAgent } from "./agent.ts"
import { whyBead } from "./bead.ts"

/** Of a bead by its id, or of an agent or a session by any of its names. */
export const explain = (place: Place | undefined, subject: string): Inquiry<Answer> =>
  Effect.gen(function* () {
    const bead = (yield* findBeads([subject])).get(subject)
    const roster = place && (yield* attempt(() => readRoster(place.city)))
    const isSession = sessionOf(bead)?.closed === undefined && sessionOf(bead) !== undefined
    if (bead && !(isSession && roster)) return yield* whyBead(bead, roster)
    const unknown = new Refusal(
      "not_found",
      `no bead${place ? ", agent or session" : ""} is called ${JSON.stringify(subject)}.`,
    )
    if (!place || !roster) return yield* unknown
    const { sessions } = yield* readCensus
    const session = sessionNamed(sessions, subject, place.rig?.name)
    const hindrance = session && hindranceOf(session)
    if (hindrance) return hindrance
    const exact = agentAt(roster, subject)
    const { template } =
      session ??
      (exact
        ? { template: subject }
        : yield* Effect.mapError(
            attempt(() => seatFor(place, sessions, subject)),
            (error) => (error._tag === "Refusal" && error.code === "not_found" ? unknown : error),
          ))
    const agent = agentAt(roster, template)
    return agent
      ? yield* whyAgent(roster, agent)
      : { code: "no_agent", because: `the city no longer has the agent ${template}` }
  })
