// Where agents and named sessions are defined, and the city or rigs that each definition serves.
import { existsSync, readdirSync, statSync } from "node:fs"
import { join } from "node:path"
import { declaredProviders } from "../providers/declared.ts"
import { type Composition, packsServing } from "./composition.ts"
import type { Pack } from "./packs.ts"
import { Section } from "./section.ts"

export const AGENT_FILE = "agent.toml"

export interface Definition {
  readonly address: string
  readonly name: string
  readonly dir: string
  readonly binding: string | undefined
  /** The rig that it was loaded for, or empty. It differs from `dir` where the table sets that. */
  readonly rig: string
  /** Absent for what the city's files define. */
  readonly pack: Pack | undefined
  readonly table: Section
  /** Whether it stands for a provider. */
  readonly isImplicit?: boolean
}

type Named = readonly [name: string, table: Section]

export const addressOf = (dir: string, binding: string | undefined, name: string): string =>
  `${dir ? `${dir}/` : ""}${binding ? `${binding}.` : ""}${name}`

const inlineAgents = (file: Section): Array<Named> =>
  file.sections("agent").map((table) => [table.requiredText("name"), table])

/** Each `agents/<name>/` of a pack, with its `agent.toml` if it has one. */
export const agentFiles = (packPath: string): Array<readonly [name: string, file: string]> => {
  const directory = join(packPath, "agents")
  return (existsSync(directory) ? readdirSync(directory) : [])
    .filter((name) => !/^[._]/.test(name) && statSync(join(directory, name), { throwIfNoEntry: false })?.isDirectory())
    .map((name) => [name, join(directory, name, AGENT_FILE)])
}

export const packAgents = ({ path, config }: Pack): Array<Named> => {
  const inline = inlineAgents(config)
  const others = agentFiles(path).filter(([name]) => !inline.some(([taken]) => taken === name))
  return [...others.map(([name, file]): Named => [name, Section.readOptional(file)]), ...inline]
}

/** With no scope, an imported definition serves the city and the rigs, and the city's own serves only the city. */
const serves = (table: Section, rig: string, isImported: boolean): boolean => {
  const scope = table.text("scope") ?? ""
  if (!["", "city", "rig"].includes(scope)) table.fail("scope", 'must be "city" or "rig"')
  if (isImported) return scope !== (rig ? "city" : "rig")
  return scope === "rig" && !table.text("dir") ? rig !== "" : rig === ""
}

/** Makes a definition of each table for the city and for each rig that it serves. */
export const stamp = (
  composition: Composition,
  inPack: (pack: Pack) => ReadonlyArray<Named>,
  inFile: (file: Section) => ReadonlyArray<Named>,
): Array<Definition> => {
  const { city } = composition
  const read = new Map<string, ReadonlyArray<Named>>()
  const tablesOf = (pack: Pack): ReadonlyArray<Named> =>
    read.get(pack.path) ?? read.set(pack.path, inPack(pack)).get(pack.path)!
  const inline = city.files.flatMap(inFile)
  return ["", ...composition.rigPacks.keys()].flatMap((rig) =>
    [...packsServing(composition, rig), undefined].flatMap((pack) =>
      (pack ? tablesOf(pack) : inline)
        .filter(([, table]) => serves(table, rig, pack !== undefined && pack.path !== city.path))
        .map(([name, table]) => {
          const [dir, binding] = [table.text("dir") || rig, pack?.binding]
          return { address: addressOf(dir, binding, name), name, dir, binding, rig, pack, table }
        }),
    ),
  )
}

export const defineAgents = (composition: Composition): ReadonlyArray<Definition> => {
  const written = stamp(composition, packAgents, inlineAgents)
  const providers = [...declaredProviders(composition).keys()]
  // Each provider is a pool in the city and in every rig.
  const implicit = ["", ...composition.rigPacks.keys()].flatMap((dir) =>
    providers
      .filter((name) => !written.some((agent) => agent.name === name && agent.dir === dir))
      .map((name) => {
        const [address, table] = [addressOf(dir, undefined, name), Section.of("implicit", { provider: name })]
        return { address, name, dir, binding: undefined, rig: dir, pack: undefined, table, isImplicit: true }
      }),
  )
  return [...implicit, ...written]
}
