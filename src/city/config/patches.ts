// The tables that change an agent after it is defined, in the order in which they apply.
import { type Composition, packsServing } from "./composition.ts"
import { type Definition, addressOf } from "./definitions.ts"
import type { Pack } from "./packs.ts"
import type { Section } from "./section.ts"

export interface AgentPatch {
  readonly table: Section
  /** The key that names its target. */
  readonly key: "name" | "agent"
  /** Absent for the city's and a rig's. */
  readonly pack: Pack | undefined
  readonly targets: (agent: Definition) => boolean
}

const answersTo = ({ name, binding, address }: Definition, wanted: string): boolean =>
  wanted === name || wanted === addressOf("", binding, name) || wanted === address

/** An imported pack reaches its own agents and those that it imports, which come before it under the same name. */
const reaches = (composition: Composition, pack: Pack, agent: Definition): boolean => {
  if (pack.path === composition.city.path) return true
  const packs = packsServing(composition, agent.rig)
  const isBelow = agent.pack !== undefined && packs.indexOf(agent.pack) <= packs.indexOf(pack)
  return isBelow && (!pack.binding || pack.binding === agent.binding)
}

const inFile = (composition: Composition, file: Section, pack?: Pack): Array<AgentPatch> =>
  file
    .section("patches")
    .sections("agent")
    .map((table) => {
      const [name, dir] = [table.requiredText("name"), table.text("dir") ?? ""]
      // A pack cannot know the rigs that will import it, so it may leave the directory out.
      const isAnywhere = name.includes("/") || (pack !== undefined && dir === "")
      const targets = (agent: Definition): boolean =>
        answersTo(agent, name) && (isAnywhere || agent.dir === dir) && (!pack || reaches(composition, pack, agent))
      return { table, key: "name", pack, targets }
    })

export const readAgentPatches = (composition: Composition): ReadonlyArray<AgentPatch> => {
  const { city, cityPacks, rigPacks } = composition
  const packs = [...cityPacks.slice(0, -1), ...[...rigPacks.values()].flat(), ...cityPacks.slice(-1)]
  return [
    ...packs.flatMap((pack) => inFile(composition, pack.config, pack)),
    ...city.files.flatMap((file) => inFile(composition, file)),
    ...city.rigs.flatMap(({ name: rig, config }) =>
      [...config.sections("overrides"), ...config.sections("patches")].map((table): AgentPatch => {
        const name = table.requiredText("agent")
        const targets = (agent: Definition): boolean => (agent.rig || agent.dir) === rig && answersTo(agent, name)
        return { table, key: "agent", pack: undefined, targets }
      }),
    ),
  ]
}

const POOL = {
  min_active_sessions: "min",
  max_active_sessions: "max",
  scale_check: "check",
  drain_timeout: "drain_timeout",
  on_boot: "on_boot",
  on_death: "on_death",
}

/** A patch's `pool` table is another spelling of some of its keys. */
export const layersOf = ({ table }: AgentPatch): ReadonlyArray<Section> => [table, table.section("pool").select(POOL)]
