import { resolve } from "node:path"
import { type Machine, isSuspended } from "./machine.ts"
import { type Section, lastSet } from "./section.ts"
import { Settings } from "./settings.ts"

/** A project that the city works on. In the store, it is the beads whose ids have its prefix. */
export interface Rig {
  readonly name: string
  readonly prefix: string
  /** Absent until this machine's `.gc/site.toml` says where the project is. */
  readonly path: string | undefined
  readonly suspended: boolean
  readonly defaultBranch: string | undefined
  readonly formulaVars: Readonly<Record<string, string>>
  readonly slingTargets: ReadonlyArray<string>
  /** Its `[[rigs]]` table. */
  readonly config: Section
  /** The same, with the patches for it. */
  readonly settings: Settings
}

/** The initials of a name of several words, else its start. Existing ids depend on this rule. */
export const derivePrefix = (name: string): string => {
  const stem = name.replace(/(-go)?(-py)?$/, "")
  const words = stem.split(/[-_]/.test(stem) ? /[-_]/ : /(?<=[^A-Z])(?=[A-Z])/).filter((word) => word !== "")
  const prefix = words.length > 1 ? words.map((word) => word[0]).join("") : stem.slice(0, stem.length > 3 ? 2 : 3)
  return prefix.toLowerCase().replaceAll(/[^a-z0-9]/g, "") || "gc"
}

export const isPrefix = (text: string): boolean => /^[A-Za-z0-9]([\w-]*[A-Za-z0-9])?$/.test(text)

export const readPrefix = (section: Section, key: string): string | undefined => {
  const prefix = section.text(key) || undefined
  return prefix === undefined || isPrefix(prefix) ? prefix : section.fail(key, "may hold only letters, digits, - and _")
}

const readRig = (config: Section, patches: ReadonlyArray<Section>, machine: Machine, cityPath: string): Rig => {
  const name = config.requiredText("name")
  const settings = new Settings([config, ...patches.filter((patch) => patch.text("name") === name)])
  const binding = machine.site.sections("rig").find((entry) => entry.text("name") === name)
  const path = binding?.text("path") || settings.text("path")
  const targets = config.texts("default_sling_targets")
  const target = config.text("default_sling_target")
  return {
    name,
    prefix: lastSet(settings.layers, (layer) => readPrefix(layer, "prefix")) ?? derivePrefix(name),
    path: path ? resolve(cityPath, path) : undefined,
    suspended: isSuspended(machine.suspension.section("rigs").section(name), settings),
    defaultBranch: settings.text("default_branch"),
    formulaVars: settings.table("formula_vars"),
    slingTargets: targets.length === 0 && target ? [target] : targets,
    config,
    settings,
  }
}

export const readRigs = (
  files: ReadonlyArray<Section>,
  machine: Machine,
  city: { readonly path: string; readonly prefix: string },
): ReadonlyArray<Rig> => {
  const patches = files.flatMap((file) => file.section("patches").sections("rigs"))
  const rigs = files
    .flatMap((file) => file.sections("rigs"))
    .map((config) => readRig(config, patches, machine, city.path))
  for (const [at, { name, prefix, config }] of rigs.entries()) {
    const earlier = rigs.slice(0, at)
    if (earlier.some((rig) => rig.name === name)) config.fail("name", `"${name}" is used twice`)
    const owner = prefix === city.prefix ? "the city" : earlier.find((rig) => rig.prefix === prefix)?.name
    if (owner) config.fail("prefix", `"${prefix}" of ${name} is also the prefix of ${owner}. Set another.`)
  }
  return rigs
}
