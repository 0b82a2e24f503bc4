// The sessions that a city's config allows for, what they are called, and which one a name means.
import { readText } from "../../base/document.ts"
import { Refusal } from "../../base/errors.ts"
import { addBead } from "../../engine/beads/create.ts"
import type { Draft } from "../../engine/ledger/draft.ts"
import { plainAddress } from "../../engine/mail.ts"
import { type Agent, findAgent, memberAddress, readRoster, type Roster } from "../config/agents.ts"
import type { Place } from "../config/city.ts"
import { addressOf } from "../config/definitions.ts"
import { readNamedSessions } from "../config/named-sessions.ts"
import { fillSetting } from "../prompts/setting.ts"
import { settingVariables } from "../prompts/variables.ts"
import { sessionNameOf } from "../session-name.ts"
import { changeCensus } from "./census.ts"
import { noSuchSession } from "./read.ts"
import { type Identity, isServing, putSession, type Session, SESSION, SESSION_LABEL } from "./record.ts"

export interface NamedSeat extends Identity {
  readonly always: boolean
}

/** What every runtime accepts. */
export const runtimeName = (name: string): string => name.replaceAll(/[^\w-]/gu, "_")

const nameFor = (roster: Roster, alias: string): string => runtimeName(sessionNameOf(roster.city, alias))

/** The named sessions. An agent that has one session at most, and no name for it, lends it its own. */
export const namedSeats = (roster: Roster): Array<NamedSeat> => {
  const seat = (alias: string, template: string, always: boolean): NamedSeat => ({
    template,
    origin: "named",
    alias,
    name: nameFor(roster, alias),
    always,
  })
  const declared = readNamedSessions(roster).map(({ address, template, settings }) =>
    seat(address, template, settings.text("mode") === "always"),
  )
  const lone = roster.agents.filter(({ address, isPool }) => !isPool && !declared.some((d) => d.template === address))
  return [...declared, ...lone.map(({ address }) => seat(address, address, false))]
}

/** An agent's own choice of a name for its sessions, if it has one. */
export const chosenName = (roster: Roster, agent: Agent, alias: string): string | undefined => {
  const chosen = fillSetting(agent.settings, "tmux_alias", settingVariables(roster.city, agent, alias))
  return chosen && runtimeName(chosen)
}

/** Gives the seat of a pool by its number, from 1. */
export const poolSeats = (roster: Roster, agent: Agent): ((slot: number) => Identity) => {
  const file = agent.path("namepool")
  const lines = file === undefined ? [] : readText(file).split(/\r?\n/)
  const names = [...new Set(lines.map((line) => line.trim()).filter((line) => line && !line.startsWith("#")))]
  const made: Array<Identity> = []
  const make = (slot: number): Identity => {
    const given = names[slot - 1]
    const alias = given ? addressOf(agent.dir, agent.binding, given) : `${agent.address}-${slot}`
    const chosen = chosenName(roster, agent, alias)
    const isShared = slot > 1 && chosen === seat(1).name
    const name = chosen ? `${chosen}${isShared ? `-${slot}` : ""}` : nameFor(roster, alias)
    return { template: agent.address, origin: "pool", alias, name }
  }
  const seat = (slot: number): Identity => (made[slot] ??= make(slot))
  return seat
}

export const isTaken = (sessions: ReadonlyArray<Identity>, { alias, name }: Identity): boolean =>
  sessions.some((other) => other.alias === alias || other.name === name)

/** The open session that a named session's or an agent's name means, or else the seat for one. */
export const seatFor = (place: Place, sessions: ReadonlyArray<Session>, given: string): Session | Identity => {
  const [roster, name, rig] = [readRoster(place.city), plainAddress(given), place.rig?.name]
  const occupied = (seat: Identity): Session | Identity => sessions.find(({ alias }) => alias === seat.alias) ?? seat
  const seats = namedSeats(roster)
  const named = [`${rig ?? ""}/${name}`, name].flatMap((alias) => seats.filter((seat) => seat.alias === alias))[0]
  if (named) return occupied(named)
  let agent: Agent
  try {
    agent = findAgent(roster, name, rig)
  } catch (error) {
    throw error instanceof Refusal && error.code === "not_found" ? noSuchSession([...sessions], name) : error
  }
  const slot = Number(memberAddress(agent, name).slice(agent.address.length + 1))
  const most = agent.settings.integer("max_active_sessions") ?? -1
  if (most >= 0 && Math.max(slot, 1) > most) throw noSuchSession(sessions, name)
  if (slot > 0) return occupied(poolSeats(roster, agent)(slot))
  const own = seats.find(({ template }) => template === agent.address)
  if (own) return occupied(own)
  const members = sessions.filter(({ template }) => template === agent.address)
  return members.find(isServing) ?? members[0] ?? poolSeats(roster, agent)(1)
}

/** A session that has no bead yet. */
export const vacancy = ({ template, origin, alias, name }: Identity): Session => ({
  template,
  origin,
  alias,
  name,
  id: "",
  title: alias,
  createdAt: 0,
  version: 0,
  epoch: 0,
  inbox: [],
  waits: [],
})

/** Only in a commit that has taken its turn at the census. */
export const openSession = (draft: Draft, id: string, session: Session): Session => {
  addBead(draft, { id, type: SESSION, title: session.title, labels: [SESSION_LABEL], details: { ephemeral: true } })
  changeCensus(draft, ({ ids }) => ({ ids: [...ids, id] }))
  return putSession(draft, { ...session, id, createdAt: draft.now })
}
