// An agent is suspended where the city defines it. What a pack defines is not ours to edit, and gets a patch.
import { join } from "node:path"
import type * as Effect from "effect/Effect"
import type { GcError } from "../../base/errors.ts"
import type { KeyPath } from "../../base/positions.ts"
import { type Agent, type Roster, findAgent, readRoster } from "../config/agents.ts"
import { CITY_FILE } from "../config/city.ts"
import { AGENT_FILE, addressOf } from "../config/definitions.ts"
import { type Section, lastSet } from "../config/section.ts"
import { type FileChange, editToml } from "../edit/index.ts"
import { type Edited, editCity } from "../edit/plan.ts"

type Located = readonly [table: Section, path: KeyPath]

const itemsOf = ([owner, path]: Located, key: string): Array<Located> =>
  owner.sections(key).map((table, at) => [table, [...path, key, at]])

const agentTables = (file: Section): Array<Located> => [
  ...itemsOf([file, []], "agent"),
  ...itemsOf([file.section("patches"), ["patches"]], "agent"),
  ...itemsOf([file, []], "rigs").flatMap((rig) => [...itemsOf(rig, "overrides"), ...itemsOf(rig, "patches")]),
]

/** Where a table is in its file, if the file is the city's own and no other agent reads the table. */
const ownPath = ({ city, cityPacks, agents }: Roster, agent: Agent, table: Section): KeyPath | undefined => {
  const isIt = ({ values }: Section): boolean => values === table.values
  if (agents.some((other) => other !== agent && other.settings.layers.some(isIt))) return undefined
  if (table.file === join(city.path, "agents", agent.name, AGENT_FILE)) return []
  return [...city.files, cityPacks.at(-1)!.config].flatMap(agentTables).find(([other]) => isIt(other))?.[1]
}

const patchFor = ({ agents }: Roster, agent: Agent): { readonly dir?: string; readonly name: string } => {
  const { dir, binding, name, address } = agent.definition
  // A bare name would also reach an imported agent that has it.
  if (!binding && agents.some((other) => other !== agent && other.name === name && other.dir === dir))
    return { name: address }
  return { ...(dir && { dir }), name: addressOf("", binding, name) }
}

const suspending = (roster: Roster, agent: Agent, suspended: boolean): FileChange => {
  const { settings, definition } = agent
  const table = settings.setter("suspended") ?? definition.table
  const path = ownPath(roster, agent, table)
  if (!path) {
    return editToml(join(roster.city.path, CITY_FILE), (edit) =>
      edit.append(["patches", "agent"], { ...patchFor(roster, agent), suspended }),
    )
  }
  const others = settings.layers.filter((layer) => layer !== table)
  const isNeeded = suspended !== (lastSet(others, (layer) => layer.boolean("suspended")) ?? false)
  const isBarePatch = path[0] === "patches" && table.keys.every((key) => ["dir", "name", "suspended"].includes(key))
  return editToml(table.file, (edit) => {
    if (isNeeded) edit.set([...path, "suspended"], suspended)
    else edit.remove(isBarePatch ? path : [...path, "suspended"])
  })
}

/** `name` is understood as someone in `rig` would mean it. */
export const setAgentSuspension = (
  cityPath: string,
  { name, rig }: { readonly name: string; readonly rig: string | undefined },
  suspended: boolean,
  dryRun: boolean,
): Effect.Effect<{ readonly agent: Agent } & Edited, GcError> =>
  editCity(cityPath, { dryRun }, (city) => {
    const roster = readRoster(city)
    const agent = findAgent(roster, name, rig)
    return { agent, changes: agent.suspended === suspended ? [] : [suspending(roster, agent, suspended)] }
  })
