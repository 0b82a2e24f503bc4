// Whose mailbox a name means.
import { Refusal } from "../../base/errors.ts"
import { didYouMean } from "../../base/suggest.ts"
import { plainAddress } from "../../engine/mail.ts"
import { findAgent, memberAddress, readRoster, type Roster, suspensionOf } from "../config/agents.ts"
import type { Place } from "../config/city.ts"
import { readNamedSessions } from "../config/named-sessions.ts"

export const HUMAN = "human"
/** Scripts may send under this name. It has no inbox. */
export const CONTROLLER = "controller"

export interface Mailbox {
  /** What mail to it is assigned to, and what mail from it says. */
  readonly address: string
  /** Every address whose mail it shows, that one first. */
  readonly names: ReadonlyArray<string>
}

export const mailboxOf = (...names: ReadonlyArray<string>): Mailbox => ({
  address: names[0]!,
  names: [...new Set(names)],
})

/** The mailboxes of a city, as one caller names them. It reads the city's agents only if a name needs that. */
export class AddressBook {
  readonly place: Place
  /** The caller's names that others might use too, best first, and then those of its session alone. */
  readonly #aliases: ReadonlyArray<string>
  readonly #session: ReadonlyArray<string>
  #known: Roster | undefined

  constructor(place: Place, env: NodeJS.ProcessEnv) {
    const given = (...keys: ReadonlyArray<string>) => keys.flatMap((key) => plainAddress(env[key] ?? "") || [])
    this.place = place
    this.#aliases = given("GC_ALIAS", "GC_AGENT")
    this.#session = given(
      "GC_SESSION_ID",
      "GC_SESSION_NAME",
      ...(env["GC_SESSION_ORIGIN"] === "ephemeral" ? ["GC_TEMPLATE"] : []),
    )
  }

  get #roster(): Roster {
    return (this.#known ??= readRoster(this.place.city))
  }

  /** The caller's. A name in its environment need not be in the config. */
  get own(): Mailbox {
    const aliases = this.#aliases.flatMap((name) => {
      // A city's agent keeps its mailbox inside a rig that has an agent of the same name.
      const exact = this.#configured(name, undefined)
      const found = exact instanceof Refusal ? this.#configured(name, this.place.rig?.name) : exact
      return found instanceof Refusal ? name : found.names
    })
    return aliases.length + this.#session.length > 0 ? mailboxOf(...aliases, ...this.#session) : mailboxOf(HUMAN)
  }

  /** Without a name, the caller's. */
  lookUp(given: string | undefined): Mailbox | Refusal {
    if (given === undefined) return this.own
    const name = plainAddress(given)
    if (name === "") return new Refusal("invalid_argument", "the address is empty.")
    const found = this.#configured(name, this.place.rig?.name)
    return found instanceof Refusal && [...this.#aliases, ...this.#session].includes(name) ? this.own : found
  }

  find(name: string | undefined): Mailbox {
    const found = this.lookUp(name)
    if (found instanceof Refusal) throw found
    return found
  }

  /** Each named session and each other agent that the city declares, unless it is suspended. */
  everyone(): Array<string> {
    const sessions = readNamedSessions(this.#roster)
    const active = this.#roster.agents.filter((agent) => !suspensionOf(this.place.city, agent))
    const addresses = active.flatMap(({ address, isImplicit }) => {
      const named = sessions.filter(({ template }) => template === address).map((session) => session.address)
      return named.length > 0 || isImplicit ? named : address
    })
    return [...new Set(addresses)].sort()
  }

  #configured(name: string, rig: string | undefined): Mailbox | Refusal {
    if (name === HUMAN) return mailboxOf(HUMAN)
    const roster = this.#roster
    const sessions = readNamedSessions(roster).filter(({ address, template }) => address !== template)
    const session = [`${rig ?? ""}/${name}`, name]
      .map((full) => sessions.find((one) => [one.address, `${one.dir}/${one.name}`].includes(full)))
      .find((one) => one !== undefined)
    if (session) return mailboxOf(session.address)
    try {
      const agent = findAgent(roster, name, rig)
      const member = memberAddress(agent, name)
      const number = member.slice(agent.address.length + 1)
      const most = agent.settings.integer("max_active_sessions") ?? 0
      if (number.startsWith("0") || (most > 0 && Number(number) > most)) {
        const range = most > 0 ? `from 1 to ${most}` : "from 1"
        return new Refusal("not_found", `nobody has the address "${name}". That pool's members are numbered ${range}.`)
      }
      // A pool's mail is for whichever of its members looks first.
      return mailboxOf(member, agent.address)
    } catch (error) {
      if (!(error instanceof Refusal)) throw error
      const others = [HUMAN, ...sessions.map(({ address }) => address), ...roster.agents.map((agent) => agent.name)]
      const hint = error.code === "not_found" && didYouMean(name, others)
      return hint ? new Refusal("not_found", `nobody has the address "${name}".${hint}`) : error
    }
  }
}
