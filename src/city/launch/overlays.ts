// The files that packs and an agent's `overlay_dir` offer to its work directory.
import { existsSync, readFileSync, statSync } from "node:fs"
import { join, relative, sep } from "node:path"
import { confined } from "../../base/fetched.ts"
import type { Agent, Roster } from "../config/agents.ts"
import { packsServing } from "../config/composition.ts"
import { Section, type Table } from "../config/section.ts"
import { filesBelow } from "../packs/walk.ts"
import { isTable } from "./files/merge.ts"
import type { Wanted } from "./files/revise.ts"

/** The agent programs' own settings. Any other file is only ever copied to where there is none. */
const MERGED =
  /^(\.(agents|claude|codex|cursor|gemini|github\/hooks|kiro\/agents)\/[^/]+|\.mcp|opencode|mimocode)\.json$/
const PER_PROVIDER = "per-provider"

/** Gas City lets a pack give Claude Code a hook with no group around it, which Claude Code itself refuses. */
export const withGroupedHooks = (settings: Table): Table => {
  const group = (entry: unknown): unknown => (isTable(entry) && !("hooks" in entry) ? { hooks: [entry] } : entry)
  if (!isTable(settings["hooks"])) return settings
  const events = Object.entries(settings["hooks"]).map(([event, list]) => [
    event,
    Array.isArray(list) ? list.map(group) : list,
  ])
  return { ...settings, hooks: Object.fromEntries(events) }
}

export const readSettings = (file: string): Table => JSON.parse(JSON.stringify(Section.read(file).values)) as Table

const filesIn = (directory: string): Array<readonly [string, Wanted]> =>
  (existsSync(join(directory, sep)) ? filesBelow(confined(directory)) : []).flatMap(({ path }) => {
    const name = relative(directory, path)
    const stats = name.startsWith(`${PER_PROVIDER}/`) ? undefined : statSync(confined(path), { throwIfNoEntry: false })
    if (!stats?.isFile()) return []
    const wanted = MERGED.test(name)
      ? { json: readSettings(path) }
      : { bytes: readFileSync(path), isExecutable: (stats.mode & 0o100) !== 0 }
    return [[name, wanted] as const]
  })

/** Lowest priority first. `providers` are the folders of `per-provider/` that count. */
export const overlaysOf = (
  roster: Roster,
  agent: Agent,
  providers: ReadonlyArray<string>,
): Array<readonly [string, Wanted]> => {
  const packs = packsServing(roster, agent.definition.rig).map(({ path }) => join(path, "overlay"))
  return [...new Set([...packs, agent.path("overlay_dir") ?? []].flat())]
    .flatMap((directory) => [directory, ...providers.map((name) => join(directory, PER_PROVIDER, name))])
    .flatMap(filesIn)
}
