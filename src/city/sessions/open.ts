// A session that a person asks for, to talk to.
import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { Refusal } from "../../base/errors.ts"
import { idSource } from "../../engine/beads/create.ts"
import { commit } from "../../engine/ledger.ts"
import { findAgent, readRoster } from "../config/agents.ts"
import type { Place } from "../config/city.ts"
import { CONTROLLER, HUMAN } from "../mail/address.ts"
import { setTrouble, takeTurn } from "./census.ts"
import { readCensus } from "./read.ts"
import { type Identity, namesOf, type Session } from "./record.ts"
import { checkMayStart, checkTitle } from "./requests.ts"
import { chosenName, namedSeats, openSession, runtimeName, vacancy } from "./seats.ts"
import type { Operation } from "./target.ts"

export interface NewSession {
  readonly agent: string
  readonly alias: string | undefined
  readonly title: string | undefined
}

const ALIAS = /^[A-Za-z0-9][\w.-]*(\/[A-Za-z0-9][\w.-]*)?$/

/** Gives its identity from its id. An alias that the config keeps for this agent makes that named session. */
const identify = ({ city, rig }: Place, { agent: given, alias }: NewSession): ((id: string) => Identity) => {
  const roster = readRoster(city)
  const agent = findAgent(roster, given, rig?.name)
  const template = agent.address
  checkMayStart(city, template)
  if (alias !== undefined && (!ALIAS.test(alias) || alias.length > 100))
    throw new Refusal(
      "invalid_argument",
      'an alias is up to 100 letters, digits, "-", "_" and ".", after an optional "rig/".',
    )
  const seat = namedSeats(roster).find((named) => named.alias === alias)
  if (seat?.template === template) return () => seat
  const isAgents = roster.agents.some(({ address }) => [alias, alias?.replace(/-\d+$/, "")].includes(address))
  if (seat || isAgents || alias === HUMAN || alias === CONTROLLER)
    throw new Refusal("conflict", `the alias "${alias}" is an address that the city already has.`)
  return (id) => {
    const own = alias ?? `${template}-adhoc-${id.replace(/.*-/, "")}`
    return { template, origin: "manual", alias: own, name: chosenName(roster, agent, own) ?? runtimeName(`s-${id}`) }
  }
}

export const newSession = (place: Place, request: NewSession): Operation<Session> =>
  Effect.gen(function* () {
    const identityOf = yield* attempt(() => identify(place, request))
    if (request.title !== undefined) yield* attempt(() => checkTitle(request.title!))
    const ids = idSource(place.city.prefix)
    for (;;) {
      const { sessions, version } = yield* readCensus
      const made = yield* commit((draft) => {
        if (!takeTurn(draft, version)) return undefined
        const id = ids(draft)()
        const blank = vacancy(identityOf(id))
        const rival = sessions.find((other) => namesOf(blank).some((name) => namesOf(other).includes(name)))
        if (rival)
          throw new Refusal(
            "conflict",
            `session ${rival.id} already has the name ${rival.alias === blank.alias ? blank.alias : blank.name}.`,
          )
        setTrouble(draft, blank.template, undefined)
        return openSession(draft, id, { ...blank, title: request.title ?? blank.title, wake: true })
      })
      if (made) return made
    }
  })
