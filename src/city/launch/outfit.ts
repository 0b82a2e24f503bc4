// All that a session is given beside its prompt: hooks, overlays, skills, MCP servers and leave to run gc.
import { existsSync, mkdirSync } from "node:fs"
import { dirname, join, resolve } from "node:path"
import { isDeepStrictEqual } from "node:util"
import type { Environment } from "../../engine/worker/environment.ts"
import type { Agent, Roster } from "../config/agents.ts"
import { withoutCredentials } from "../credentials.ts"
import { type McpServer, mcpCatalog } from "../packs/mcp.ts"
import { listSkills, type Skill } from "../packs/skills.ts"
import { type Conventions, conventionsOf, type Part, type Spot } from "../providers/conventions.ts"
import { isUnrestricted } from "../providers/permissions.ts"
import { launchDirectory, placedRecords, privateFile } from "../providers/private-files.ts"
import { resolveProvider } from "../providers/resolve.ts"
import { merged } from "./files/merge.ts"
import { placeFiles, replaceFile } from "./files/place.ts"
import type { Wanted } from "./files/revise.ts"
import type { Harness } from "./harness.ts"
import { overlaysOf, readSettings, withGroupedHooks } from "./overlays.ts"

export interface Outfit {
  /** For the command line. */
  readonly flags: ReadonlyArray<string>
  /** By path in the work directory. */
  readonly files: ReadonlyMap<string, Wanted>
  /** Those that the flags name, by their full paths. */
  readonly privateFiles: ReadonlyMap<string, Wanted>
  readonly skills: ReadonlyArray<Skill>
  readonly servers: ReadonlyArray<McpServer>
  readonly warnings: ReadonlyArray<string>
}

export interface Fitting {
  readonly alias: string
  readonly workDir: string
  /** Over ACP, the protocol carries servers and permissions, and the program's usual flags may not apply. */
  readonly isAcp: boolean
}

type Piece = readonly [Spot, Wanted]

const pieceOf = (part: Part): Array<Piece> =>
  "words" in part
    ? []
    : [
        [
          part,
          "text" in part
            ? { bytes: Buffer.from(part.text) }
            : "json" in part
              ? { json: part.json }
              : { toml: part.toml },
        ],
      ]

/** A later piece of a file beats an earlier one, and lists add up. */
const combined = (pieces: ReadonlyArray<readonly [string, Wanted]>): Map<string, Wanted> => {
  const files = new Map<string, Wanted>()
  for (const [path, later] of pieces) {
    const earlier = files.get(path)
    files.set(path, { ...earlier, ...later, ...(later.json && { json: merged(later.json, earlier?.json ?? {}) }) })
  }
  return files
}

const mayHoldSecrets = ({ template, env, headers, url = "", args }: McpServer): boolean =>
  template ||
  Object.keys({ ...env, ...headers }).length > 0 ||
  !isDeepStrictEqual(withoutCredentials([url, ...args]), [url, ...args])

const serverPieces = ({ mcp }: Conventions, servers: ReadonlyArray<McpServer>): Array<Piece> => {
  if (!mcp || servers.length === 0) return []
  const table = { [mcp.key]: Object.fromEntries(servers.map((server) => [server.name, mcp.entry(server)])) }
  return [[mcp, { [mcp.file.endsWith(".toml") ? "toml" : "json"]: table, hasSecrets: servers.some(mayHoldSecrets) }]]
}

/** An agent's own skill hides a shared one of its name. */
const skillsOf = (roster: Roster, agent: Agent): Array<Skill> => {
  const all = listSkills(roster, agent.dir, agent)
  return all.filter(
    (skill) =>
      skill ===
      (all.find(({ name, source }) => name === skill.name && source === "agent") ??
        all.find(({ name }) => name === skill.name)),
  )
}

/** The names in `install_agent_hooks`. An agent's list replaces the workspace's. */
const listedHooks = ({ city }: Roster, agent: Agent): ReadonlyArray<string> =>
  [agent.settings, city.workspace]
    .map((settings) => settings.list("install_agent_hooks"))
    .find((list) => list?.length) ?? []

const partsOf = (agent: Agent, { provider, starter }: Harness, guests: ReadonlyArray<string>): Array<Part> => {
  const own = conventionsOf(provider?.family)
  const wantsHooks = !agent.settings.boolean("hooks_installed") && provider?.settings.boolean("supports_hooks")
  return [
    own.always,
    wantsHooks ? own.hooks : [],
    provider && !starter ? own[isUnrestricted(provider) ? "unrestricted" : "restricted"] : [],
    ...guests.map(conventionsOf).map(({ guestHooks, hooks }) => guestHooks ?? hooks),
  ].flatMap((list) => list ?? [])
}

export const outfitOf = (
  roster: Roster,
  agent: Agent,
  harness: Harness,
  { alias, workDir, isAcp }: Fitting,
): Outfit => {
  const { city } = roster
  const { provider, starter } = harness
  const own = conventionsOf(provider?.family)
  const listed = listedHooks(roster, agent)
  const guests = listed
    .map((name) => resolveProvider(roster, name)?.family ?? name)
    .filter((name) => name !== provider?.family)
  const written = (starter?.text("start_command") ?? provider?.commandLine.join(" ") ?? "").split(/[\s=]+/)
  const parts = partsOf(agent, harness, guests).filter((part) =>
    "words" in part ? !isAcp && !written.includes(part.words.at(-1)!) : !(isAcp && part.flag),
  )
  const yielding = ([spot, wanted]: Piece): Piece => [
    spot.otherwise && written.includes(spot.flag!) ? { file: spot.otherwise } : spot,
    wanted,
  ]
  const gathers = isAcp ? undefined : own.gathers
  const gathered = (json: Wanted["json"] = {}): Piece => [gathers!.into, { json: withGroupedHooks(json) }]
  const folders = [...new Set([provider?.family ?? [], provider?.key ?? [], guests, listed].flat())]
  const { servers } = mcpCatalog(roster, agent, { name: alias, workDir })
  const skills = own.skills ? skillsOf(roster, agent) : []
  const pieces: Array<Piece> = [
    ...parts.flatMap(pieceOf),
    ...(gathers?.files ?? [])
      .map((name) => join(city.path, name))
      .filter(existsSync)
      .map(readSettings)
      .map(gathered),
    ...overlaysOf(roster, agent, folders).map(([file, wanted]): Piece =>
      wanted.json && gathers?.files.includes(file) ? gathered(wanted.json) : [{ file }, wanted],
    ),
    ...skills.map(({ name, path }): Piece => [
      { file: join(own.skills!, name) },
      { link: dirname(resolve(city.path, path)) },
    ]),
    ...(isAcp ? [] : serverPieces(own, servers)),
  ].map(yielding)
  // Only its servers differ between the sessions of an agent.
  const pathOf = (spot: Spot): string => privateFile(city, spot === own.mcp ? alias : agent.address, spot.file)
  const named = pieces.filter(([{ flag }]) => flag)
  const isUnserved = provider && servers.length > 0 && !own.mcp && !isAcp
  return {
    // With `=`, a flag that takes a list leaves the prompt alone.
    flags: [
      ...parts.flatMap((part) => ("words" in part ? part.words : [])),
      ...new Set(named.map(([spot]) => `${spot.flag}=${pathOf(spot)}`)),
    ],
    files: combined(pieces.filter(([{ flag }]) => !flag).map(([{ file }, wanted]) => [file, wanted])),
    privateFiles: combined(named.map(([spot, wanted]) => [pathOf(spot), wanted])),
    skills,
    servers,
    warnings: isUnserved
      ? [`${agent.address} gets no MCP servers: gc knows no MCP file for provider ${provider.key}.`]
      : [],
  }
}

/** Gives warnings. */
export const furnish = (
  { city }: Roster,
  agent: Agent,
  { files, privateFiles }: Outfit,
  { workDir, env, mayCreate }: { readonly workDir: string; readonly env: Environment; readonly mayCreate: boolean },
): Array<string> => {
  // What is kept there may hold secrets, and the city need not ignore its .gc.
  const ignoring = join(launchDirectory(city), ".gitignore")
  if (files.size + privateFiles.size > 0 && !existsSync(ignoring)) replaceFile(ignoring, "*\n", 0o644)
  for (const [path, { bytes, json }] of privateFiles)
    replaceFile(path, bytes ?? JSON.stringify(json, undefined, 2), 0o600)
  if (mayCreate) mkdirSync(workDir, { recursive: true })
  if (existsSync(workDir))
    return placeFiles({ workDir, files, agent: agent.address, records: placedRecords(city), env })
  return files.size > 0
    ? [`${workDir} gets no hooks, overlays or skills, since the runtime's program is yet to make it.`]
    : []
}
