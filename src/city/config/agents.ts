// The agents that work can be routed to, and how a name finds one.
import { formatDiagnostic } from "../../base/diagnostic.ts"
import { Refusal } from "../../base/errors.ts"
import { didYouMean } from "../../base/suggest.ts"
import { Agent } from "./agent.ts"
import type { City } from "./city.ts"
import { type Composition, compose } from "./composition.ts"
import { type Definition, defineAgents } from "./definitions.ts"
import { type AgentPatch, readAgentPatches } from "./patches.ts"
import type { Rig } from "./rigs.ts"

export type { Agent }

export interface Roster extends Composition {
  readonly agents: ReadonlyArray<Agent>
  /** Every definition, also those that lost their address to a later one. */
  readonly definitions: ReadonlyArray<Definition>
  readonly patches: ReadonlyArray<AgentPatch>
}

/** It checks only what it reads, so that it stays quick. `checkCity` finds the rest. */
export const readRoster = (city: City, composition: Composition = compose(city)): Roster => {
  const definitions = defineAgents(composition)
  const patches = readAgentPatches(composition)
  const latest = new Map(definitions.map((definition) => [definition.address, definition]))
  const agents = [...latest.values()].map((definition) => new Agent(definition, patches, composition))
  return { ...composition, agents, definitions, patches }
}

const lookUp = (agents: ReadonlyArray<Agent>, name: string, rig: string | undefined): ReadonlyArray<Agent> => {
  const shortName = (agent: Agent): string => `${agent.dir}/${agent.name}`
  const rules: ReadonlyArray<(agent: Agent) => boolean> = [
    (agent) => rig !== undefined && agent.address === `${rig}/${name}`,
    (agent) => agent.address === name,
    (agent) => shortName(agent) === name || shortName(agent) === `${rig ?? ""}/${name}`,
    (agent) => agent.name === name || agent.address.endsWith(`/${name}`),
  ]
  return rules.map((rule) => agents.filter(rule)).find((matches) => matches.length > 0) ?? []
}

/** Every name that means exactly one agent, to someone in this rig. */
export const agentsByName = ({ agents }: Roster, rig: string | undefined): ReadonlyArray<readonly [string, Agent]> => {
  const names = agents.flatMap(({ address, dir, name }) => [
    address,
    address.replace(/.*\//, ""),
    name,
    dir ? `${dir}/${name}` : name,
  ])
  return [...new Set(names)].flatMap((name) => {
    const matches = lookUp(agents, name, rig)
    return matches.length === 1 ? [[name, matches[0]!] as const] : []
  })
}

/** The rig that an agent serves, unless it serves the city. */
export const rigOf = (city: City, { dir }: Agent): Rig | undefined => city.rigs.find(({ name }) => name === dir)

/** What keeps an agent from working, if anything does. */
export const suspensionOf = (city: City, agent: Agent): string | undefined => {
  if (city.suspended) return "the city is suspended"
  if (rigOf(city, agent)?.suspended) return `rig ${agent.dir} is suspended`
  return agent.suspended ? `${agent.address} is suspended` : undefined
}

/** The address that a name for this agent stands for: its own or, for `worker-2`, that member's. */
export const memberAddress = (agent: Agent, name: string): string =>
  `${agent.address}${name.endsWith(agent.name) ? "" : (/-\d+$/.exec(name)?.[0] ?? "")}`

/** The agent with this address or, if only one fits, this short name. `worker-2` is a member of the pool `worker`. */
export const findAgent = ({ agents, unavailable }: Roster, name: string, rig: string | undefined): Agent => {
  const named = lookUp(agents, name, rig)
  const pools = agents.filter(({ isPool }) => isPool)
  const matches = named.length > 0 ? named : lookUp(pools, name.replace(/-\d+$/, ""), rig)
  if (matches.length === 1) return matches[0]!
  const addresses = (matches.length > 1 ? matches : agents).map(({ address }) => address)
  if (matches.length > 1) throw new Refusal("invalid_argument", `"${name}" could be ${addresses.join(" or ")}`)
  const hint =
    didYouMean(name, addresses) ||
    (addresses.length > 0 ? ` It has ${addresses.join(", ")}.` : " Add one by creating the directory agents/<name>/.")
  const missing = unavailable.map((describe) => formatDiagnostic(describe()))
  throw new Refusal("not_found", [`the city has no agent "${name}".${hint}`, ...missing].join("\n"))
}
