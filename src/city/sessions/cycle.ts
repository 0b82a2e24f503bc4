// Moving a terminal round a group of sessions. The groups follow from the config, and know no role.
import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { Refusal } from "../../base/errors.ts"
import { readRoster, type Roster } from "../config/agents.ts"
import { readCensus } from "./read.ts"
import type { Session } from "./record.ts"
import { namedSeats } from "./seats.ts"
import { agentAt } from "./stage.ts"
import { lookUp, type Operation, type Target } from "./target.ts"
import { switchTerminals, type Viewer } from "./view.ts"

/** An agent with several sessions is a group. The other named sessions of a rig, or of the city, are one together. */
const groupOf = (roster: Roster, { origin, template }: Session): string =>
  origin !== "named" || namedSeats(roster).filter((seat) => seat.template === template).length > 1
    ? `agent ${template}`
    : `rig ${agentAt(roster, template)?.dir}`

export const cycle = (viewer: Viewer, target: Target, by: 1 | -1): Operation<Session> =>
  Effect.gen(function* () {
    const [from, { sessions }] = [yield* lookUp(target), yield* readCensus]
    const roster = yield* attempt(() => readRoster(viewer.city))
    const isPeer = (other: Session): boolean =>
      other.life?.incarnation !== undefined &&
      !other.life.ending &&
      other.life.host === from.life?.host &&
      other.life.runtime.kind === from.life.runtime.kind &&
      agentAt(roster, other.template)?.settings.boolean("attach") !== false &&
      groupOf(roster, other) === groupOf(roster, from)
    const group = sessions
      .filter((other) => other.id === from.id || isPeer(other))
      .toSorted((a, b) => a.alias.localeCompare(b.alias, "en", { numeric: true }))
    if (group.length < 2)
      return yield* new Refusal("not_found", `no other session of ${from.alias}'s group is running.`)
    const to = group.at((group.findIndex(({ id }) => id === from.id) + by) % group.length)!
    if ((yield* switchTerminals(viewer, from, to)) > 0) return to
    return yield* new Refusal(
      "conflict",
      `no terminal is attached to ${from.alias}. Run: gc session attach ${to.alias}`,
    )
  })
