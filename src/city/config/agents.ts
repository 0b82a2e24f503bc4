// The agents that work can be routed to, with the settings that routing reads.
import { existsSync, readdirSync, statSync } from "node:fs"
import { join } from "node:path"
import { type Diagnostic, formatDiagnostic } from "../../base/diagnostic.ts"
import { Refusal } from "../../base/errors.ts"
import { didYouMean } from "../../base/suggest.ts"
import type { City } from "./city.ts"
import { type Pack, cityPacks, rigPacks } from "./packs.ts"
import type { Rig } from "./rigs.ts"
import { Section, lastSet } from "./section.ts"

export interface Agent {
  /** `[rig/][binding.]name`, which is what `gc.routed_to` holds. */
  readonly address: string
  readonly name: string
  /** The rig's name, or empty for an agent of the city. */
  readonly dir: string
  /** The name under which its pack is imported. */
  readonly binding: string | undefined
  /** Whether several sessions may share its work. */
  readonly isPool: boolean
  readonly suspended: boolean
  readonly defaultFormula: string | undefined
}

export interface Roster {
  readonly agents: ReadonlyArray<Agent>
  readonly unavailable: ReadonlyArray<() => Diagnostic>
}

interface Definition {
  readonly name: string
  readonly dir: string
  readonly binding: string | undefined
  /** Lowest priority first: the pack's defaults, the agent's own table, then patches. */
  readonly settings: ReadonlyArray<Section>
  readonly isImplicit?: boolean
}

const IMPLICIT_FORMULA = "mol-do-work"

const addressOf = ({ dir, binding, name }: Definition): string =>
  `${dir ? `${dir}/` : ""}${binding ? `${binding}.` : ""}${name}`

const inlineAgents = (file: Section): Array<readonly [string, Section]> =>
  file.sections("agent").map((table) => [table.requiredText("name"), table])

const directoryAgents = ({ path }: Pack): Array<readonly [string, Section]> => {
  const directory = join(path, "agents")
  return (existsSync(directory) ? readdirSync(directory) : [])
    .filter((name) => !/^[._]/.test(name) && statSync(join(directory, name), { throwIfNoEntry: false })?.isDirectory())
    .map((name) => [name, Section.readOptional(join(directory, name, "agent.toml"))])
}

/** A pack's agents, as a function of the rig that they would serve (empty for the city). */
const readAgents = (pack: Pack): ((rig: string) => Array<Definition>) => {
  const tables = [...new Map([...directoryAgents(pack), ...inlineAgents(pack.config)])]
  const defaults = pack.config.section("agent_defaults")
  return (rig) =>
    tables.flatMap(([name, table]) => {
      const scope = table.text("scope") ?? ""
      if (!["", "city", "rig"].includes(scope)) table.fail("scope", 'must be "city" or "rig"')
      if (scope === (rig ? "city" : "rig")) return []
      return { name, dir: table.text("dir") || rig, binding: pack.binding, settings: [defaults, table] }
    })
}

const patchesFor = (city: City, packs: ReadonlyArray<Pack>, agent: Definition): Array<Section> => {
  const names = [agent.name, addressOf({ ...agent, dir: "" }), addressOf(agent)]
  const targets = (patch: Section, defaultDir: string): boolean => {
    const name = patch.requiredText("name")
    return names.includes(name) && (name.includes("/") || (patch.text("dir") ?? defaultDir) === agent.dir)
  }
  const inFile = (file: Section, defaultDir: string): Array<Section> =>
    file
      .section("patches")
      .sections("agent")
      .filter((patch) => targets(patch, defaultDir))
  const rig = city.rigs.find(({ name }) => name === agent.dir)?.config
  return [
    ...packs.flatMap((pack) => (pack.binding === agent.binding || !pack.binding ? inFile(pack.config, agent.dir) : [])),
    ...city.files.flatMap((file) => inFile(file, "")),
    ...[...(rig?.sections("overrides") ?? []), ...(rig?.sections("patches") ?? [])].filter((patch) =>
      names.includes(patch.requiredText("agent")),
    ),
  ]
}

const settle = (city: City, packs: ReadonlyArray<Pack>, agent: Definition): Agent => {
  const defaults = city.files.map((file) => file.section("agent_defaults"))
  const settings = [...defaults, ...agent.settings, ...patchesFor(city, packs, agent)]
  const formula = lastSet(settings, (table) => table.text("default_sling_formula"))
  return {
    address: addressOf(agent),
    name: agent.name,
    dir: agent.dir,
    binding: agent.binding,
    isPool: lastSet(settings, (table) => table.integer("max_active_sessions")) !== 1,
    suspended: lastSet(settings, (table) => table.boolean("suspended")) ?? false,
    defaultFormula: (formula ?? (agent.isImplicit ? IMPLICIT_FORMULA : "")) || undefined,
  }
}

export const readRoster = (city: City): Roster => {
  const shared = cityPacks(city)
  const perRig = city.rigs.map((rig) => ({ rig: rig.name, ...rigPacks(city, rig) }))
  const packs = [...shared.packs, ...perRig.flatMap((own) => own.packs)]
  const dirs = ["", ...city.rigs.map(({ name }) => name)]
  const providers = [...city.files, ...packs.map(({ config }) => config)].flatMap(
    (file) => file.section("providers").keys,
  )

  const definitions: ReadonlyArray<Definition> = [
    // Each provider is a pool in the city and in every rig.
    ...dirs.flatMap((dir) =>
      providers.map((name) => ({ name, dir, binding: undefined, settings: [], isImplicit: true })),
    ),
    ...shared.packs.flatMap((pack) => (pack.path === city.path ? [""] : dirs).flatMap(readAgents(pack))),
    ...perRig.flatMap((own) => own.packs.flatMap((pack) => readAgents(pack)(own.rig))),
    ...city.files
      .flatMap(inlineAgents)
      .map(([name, table]) => ({ name, dir: table.text("dir") ?? "", binding: undefined, settings: [table] })),
  ]
  const latest = new Map(definitions.map((definition) => [addressOf(definition), definition]))
  return {
    agents: [...latest.values()].map((definition) => settle(city, packs, definition)),
    unavailable: [shared, ...perRig].flatMap(({ unavailable }) => unavailable),
  }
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
