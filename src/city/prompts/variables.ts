// What a prompt knows of its agent.
import { join, resolve } from "node:path"
import { Key } from "../../base/keys.ts"
import { defaultBranchAt } from "../branch.ts"
import { type Agent, rigOf, type Roster } from "../config/agents.ts"
import type { City } from "../config/city.ts"
import { resolveProvider } from "../providers/resolve.ts"
import { fillSetting } from "./setting.ts"

/** What a running session knows better than the config does. */
export interface SessionFacts {
  readonly name?: string | undefined
  readonly workDir?: string | undefined
  readonly rigRoot?: string | undefined
  readonly branch?: string | undefined
}

const word = (text: string): string => (/^[\w./=-]+$/.test(text) ? text : `'${text.replaceAll("'", String.raw`'\''`)}'`)

/** What the templates in an agent's config know of it, or of its session of this name. */
export const settingVariables = (city: City, agent: Agent, name: string): Record<string, string> => {
  const rig = rigOf(city, agent)
  return {
    Agent: name,
    AgentBase: name.replace(/.*\//, ""),
    Rig: rig?.name ?? "",
    RigRoot: rig?.path ?? "",
    CityRoot: city.path,
    CityName: city.name,
    WorktreesRoot: join(city.path, ".gc", "worktrees"),
  }
}

export const configuredWorkDir = (
  city: City,
  agent: Agent,
  name: string,
  rigRoot: string | undefined = rigOf(city, agent)?.path,
): string => {
  const data = { ...settingVariables(city, agent, name), RigRoot: rigRoot ?? "" }
  return resolve(city.path, fillSetting(agent.settings, "work_dir", data) ?? (rigRoot || agent.dir))
}

export const promptVariables = (roster: Roster, agent: Agent, session: SessionFacts): Record<string, string> => {
  const { city } = roster
  const { address, binding = "", settings } = agent
  const rig = rigOf(city, agent)
  const name = session.name ?? address
  const place = { Rig: rig?.name ?? "", RigRoot: session.rigRoot ?? rig?.path ?? "", CityRoot: city.path }
  const forSettings = { ...settingVariables(city, agent, name), ...place }
  const workDir = session.workDir ?? configuredWorkDir(city, agent, name, place.RigRoot)
  const custom = fillSetting(settings, "work_query", forSettings)
  const query = (kind: string): string => custom ?? `gc hook ${word(address)} --list ${kind}`
  const provider = agent.provider === undefined ? undefined : resolveProvider(roster, agent.provider, agent)
  return {
    ...agent.env,
    ...place,
    AgentName: name,
    TemplateName: agent.name,
    BindingName: binding,
    BindingPrefix: binding && `${binding}.`,
    RigName: place.Rig,
    WorkDir: workDir,
    IssuePrefix: rig?.prefix ?? "",
    Branch: session.branch ?? "",
    DefaultBranch: rig?.defaultBranch || (defaultBranchAt(place.RigRoot || workDir) ?? "main"),
    ConfigDir: agent.configDir,
    WorkQuery: query("all"),
    AssignedInProgressQuery: query("in-progress"),
    AssignedReadyQuery: query("assigned"),
    RoutedPoolQuery: query("routed"),
    SlingQuery:
      fillSetting(settings, "sling_query", forSettings) ??
      `bd update {} --set-metadata ${word(`${Key.routedTo}=${address}`)}`,
    ProviderKey: agent.provider ?? "",
    ProviderDisplayName: provider?.displayName ?? agent.provider ?? "",
    InstructionsFile: provider?.instructionsFile || "AGENTS.md",
  }
}
