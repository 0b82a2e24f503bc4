// A whole city as one tree, with its packs expanded and its patches applied.
import { declaredProviders } from "../../providers/declared.ts"
import type { Provider } from "../../providers/resolve.ts"
import { CONVENTIONS, type PathKey } from "../agent.ts"
import type { Agent, Roster } from "../agents.ts"
import { allPacks } from "../composition.ts"
import { AGENT, NAMED_SESSION } from "../keys/agent.ts"
import { CITY, RIG, WORKSPACE } from "../keys/city.ts"
import { PROVIDER } from "../keys/provider.ts"
import { readMachine } from "../machine.ts"
import { type NamedSession, readNamedSessions } from "../named-sessions.ts"
import type { Rig } from "../rigs.ts"
import { Section } from "../section.ts"
import { Settings } from "../settings.ts"
import { type Branch, type Node, leaf, mergeTable } from "./tree.ts"

const same = (keys: string): Record<string, string> => Object.fromEntries(keys.split(" ").map((key) => [key, key]))
const branches = (items: ReadonlyArray<Branch>): Node | undefined =>
  items.length > 0 ? { kind: "branches", items } : undefined

export const agentTree = (agent: Agent): Branch => {
  const { settings, address, definition } = agent
  const paths = (Object.keys(CONVENTIONS) as Array<PathKey>).map((key) => {
    const path = agent.path(key)
    return [key, path === undefined ? undefined : leaf(path, settings.origins(key))] as const
  })
  const name = leaf(agent.name, [{ section: definition.table, key: "name" }])
  const dir = agent.dir ? leaf(agent.dir) : undefined
  return { ...mergeTable(settings, AGENT, { name, dir, ...Object.fromEntries(paths) }), address }
}

const sessionTree = ({ settings, address, dir }: NamedSession): Branch => ({
  ...mergeTable(settings, NAMED_SESSION, { dir: dir ? leaf(dir) : undefined }),
  address,
})

const rigTree = ({ name, settings, path, prefix, suspended }: Rig, site: Section): Branch => {
  const bindings = site.sections("rig").filter((entry) => entry.text("name") === name)
  return mergeTable(settings, RIG, {
    path: path ? leaf(path, new Settings([...settings.layers, ...bindings]).origins("path")) : undefined,
    prefix: leaf(prefix, settings.origins("prefix")),
    suspended: suspended || settings.setter("suspended") ? leaf(suspended, settings.origins("suspended")) : undefined,
    overrides: undefined,
    patches: undefined,
  })
}

/** As the city's files leave it, with nothing inherited. */
const declaredTree = (layers: ReadonlyArray<Section>): Branch => {
  const settings = new Settings(layers)
  const own = (key: string): Node | undefined =>
    mergeTable(new Settings(layers.map((layer) => layer.select(same(key)))), PROVIDER).entries.get(key)
  return mergeTable(settings, PROVIDER, { args: own("args") })
}

/** With all that it inherits. */
export const providerTree = ({ settings, options, selections, args }: Provider): Branch => {
  const chosen = [...selections].map(([key, selection]) => [key, leaf(selection.value, [selection])] as const)
  const schema = mergeTable(new Settings([Section.of("", { options_schema: options })]), PROVIDER)
  return mergeTable(settings, PROVIDER, {
    args: leaf(args, settings.origins("args")),
    args_append: undefined,
    option_defaults: { kind: "branch", entries: new Map(chosen) },
    options_schema: schema.entries.get("options_schema"),
  })
}

const workspaceTree = ({ city }: Roster, site: Section): Branch => {
  const settings = new Settings([
    ...city.workspace.layers,
    site.select({ name: "workspace_name", prefix: "workspace_prefix" }),
  ])
  return mergeTable(settings, WORKSPACE, {
    name: leaf(city.name, settings.origins("name")),
    prefix: leaf(city.prefix, settings.origins("prefix")),
    suspended:
      city.suspended || settings.setter("suspended") ? leaf(city.suspended, settings.origins("suspended")) : undefined,
  })
}

export const cityTree = (roster: Roster): Branch => {
  const { city } = roster
  const { site } = readMachine(city.path)
  const packs = new Map(allPacks(roster).map(({ path, config }) => [path, config]))
  const layers = [
    ...[...packs.values()].map((config) => config.select(same("upstreams service webhook pricing"))),
    packs.get(city.path)!.select(same("imports agent_defaults")),
    ...city.files,
  ]
  const providers = [...declaredProviders(roster)].map(([name, tables]) => [name, declaredTree(tables)] as const)
  const sessions = new Map(readNamedSessions(roster).map((session) => [session.address, session]))
  return mergeTable(new Settings(layers), CITY, {
    include: undefined,
    patches: undefined,
    workspace: workspaceTree(roster, site),
    providers: providers.length > 0 ? { kind: "branch", entries: new Map(providers) } : undefined,
    agent: branches(roster.agents.map(agentTree)),
    named_session: branches([...sessions.values()].map(sessionTree)),
    rigs: branches(city.rigs.map((rig) => rigTree(rig, site))),
  })
}
