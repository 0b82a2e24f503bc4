// A provider with everything that it inherits, and the command line that this comes to.
import { didYouMean } from "../../base/suggest.ts"
import type { Agent } from "../config/agent.ts"
import type { Composition } from "../config/composition.ts"
import { Section } from "../config/section.ts"
import { type Origin, Settings } from "../config/settings.ts"
import { declaredProviders } from "./declared.ts"
import { isSettledBy, type Option, mergeOptions, splitArgs } from "./options.ts"
import { PRESETS, type Preset } from "./presets.ts"

export interface Link {
  readonly kind: "builtin" | "custom"
  readonly name: string
  readonly layers: ReadonlyArray<Section>
}

export interface Selection extends Origin {
  readonly value: string
}

export interface Provider {
  /** Its name in `[providers]`. */
  readonly key: string
  readonly displayName: string
  readonly instructionsFile: string
  /** Itself, its base, that one's base, and so on. */
  readonly chain: ReadonlyArray<Link>
  /** The preset at the end of that chain, and its name. */
  readonly family: string | undefined
  readonly preset: Preset | undefined
  /** Any key of a provider's table, with where it is set. `list("print_args")` tells `[]` from unset. */
  readonly settings: Settings
  readonly options: ReadonlyArray<Option>
  /** The value of each option that has one. */
  readonly selections: ReadonlyMap<string, Selection>
  /** Without those that an option stands for. */
  readonly args: ReadonlyArray<string>
  /** The same of `acp_args`, if those are set. */
  readonly acpArgs: ReadonlyArray<string>
  /** The flags of its options. */
  readonly flags: ReadonlyArray<string>
  /** The flags of the options that these words leave open. */
  flagsBeside(words: ReadonlyArray<string>): ReadonlyArray<string>
  /** The command, its arguments, and then the flags of its options. Empty if nothing names a command. */
  readonly commandLine: ReadonlyArray<string>
}

/** Stands for a file, as the origin of a permission mode that the config never chose. */
export const UNCHOSEN = "restricted by default"

type Declared = ReturnType<typeof declaredProviders>

const builtIn = (name: string): Link | undefined =>
  Object.hasOwn(PRESETS, name)
    ? { kind: "builtin", name, layers: [Section.of(`builtin:${name}`, PRESETS[name]!.table)] }
    : undefined

const custom = (declared: Declared, name: string): Link | undefined =>
  declared.has(name) ? { kind: "custom", name, layers: declared.get(name)! } : undefined

const baseOf = (declared: Declared, { name, layers }: Link, isLeaf: boolean): Link | undefined => {
  const own = new Settings(layers)
  const base = own.text("base")?.trim()
  // With no base at all, a provider that has a preset's name or command builds on that preset.
  if (base === undefined) return isLeaf ? (builtIn(name) ?? builtIn(own.text("command") ?? "")) : undefined
  if (base === "") return undefined
  const [, kind, wanted = ""] = /^(?:(builtin|provider):)?(.*)$/s.exec(base)!
  const mayBeCustom = kind === "provider" || (kind === undefined && wanted !== name)
  const found =
    (mayBeCustom ? custom(declared, wanted) : undefined) ?? (kind === "provider" ? undefined : builtIn(wanted))
  const names = [...(kind === "builtin" ? [] : declared.keys()), ...(kind === "provider" ? [] : Object.keys(PRESETS))]
  const hint = didYouMean(
    wanted,
    names.filter((known) => known !== wanted),
  )
  return found ?? own.setter("base")!.fail("base", `names "${base}", which is no provider.${hint}`)
}

const chainFrom = (declared: Declared, leaf: Link): ReadonlyArray<Link> => {
  const chain = [leaf]
  for (let link = leaf; link.kind === "custom";) {
    const base = baseOf(declared, link, link === leaf)
    if (!base) break
    if (chain.some(({ kind, name }) => kind === base.kind && name === base.name)) {
      const trail = [...chain, base].map(({ name }) => name).join(" -> ")
      new Settings(link.layers).setter("base")!.fail("base", `forms a cycle: ${trail}`)
    }
    chain.push((link = base))
  }
  return chain
}

const settleOptions = (layers: ReadonlyArray<Section>): Pick<Provider, "options" | "selections"> => {
  let options: ReadonlyArray<Option> = []
  const selections = new Map<string, Selection>()
  for (const section of layers) {
    const before = options
    const byKey = section.text("options_schema_merge") === "by_key"
    options = mergeOptions(before, section, byKey)
    for (const { key } of before) if (!options.some((option) => option.key === key)) selections.delete(key)
    for (const key of ["args", "args_append"])
      for (const [option, value] of splitArgs(section.texts(key), options).chosen)
        selections.set(option, { section, key, value })
    const defaults = section.section("option_defaults")
    for (const key of defaults.keys) selections.set(key, { section: defaults, key, value: defaults.text(key)! })
  }
  for (const { key, default: value } of options) {
    const declares = (table: Section): boolean => table.text("key") === key && Boolean(table.text("default"))
    const section = layers.flatMap((layer) => layer.sections("options_schema")).findLast(declares)
    if (value && section && !selections.has(key)) selections.set(key, { section, key: "default", value })
  }
  return { options, selections }
}

const OF_AN_AGENT = Object.fromEntries(
  `args prompt_mode prompt_flag ready_delay_ms ready_prompt_prefix process_names emits_permission_warning
   ready_pattern busy_pattern receipt_pattern blocked_patterns resume_command env env_remove option_defaults`
    .split(/\s+/)
    .map((key) => [key, key]),
)

/** The keys of a provider that an agent sets for itself. */
export const agentOverrides = (agent: Agent): ReadonlyArray<Section> =>
  agent.settings.layers.map((layer) => layer.select(OF_AN_AGENT))

/** A provider of the city, else a preset, as `agent` would run it. Throws if its `base` leads nowhere. */
export const resolveProvider = (composition: Composition, key: string, agent?: Agent): Provider | undefined => {
  const declared = declaredProviders(composition)
  const leaf = custom(declared, key) ?? builtIn(key)
  if (!leaf) return undefined
  const chain = chainFrom(declared, leaf)
  const root = chain.at(-1)!
  const preset = root.kind === "builtin" ? PRESETS[root.name] : undefined
  const [bottom, ...above] = chain.toReversed().map(({ layers }) => layers)
  // Just above the preset, so that it counts only where the config makes no choice.
  const caution = preset?.permissions ? [Section.of(UNCHOSEN, preset.permissions.restricted)] : []
  const settings = new Settings([...bottom!, ...caution, ...above.flat(), ...(agent ? agentOverrides(agent) : [])])
  const { options, selections } = settleOptions(settings.layers)
  const args = splitArgs(settings.list("args") ?? [], options).rest
  const flagsOf = ({ key, choices }: Option): ReadonlyArray<string> =>
    choices.find(({ value }) => value === selections.get(key)?.value)?.flag_args ?? []
  const isDefault = ({ key }: Option): boolean =>
    preset !== undefined && [UNCHOSEN, bottom![0]!.file].includes(selections.get(key)?.section.file ?? "")
  // A preset's default gives way to a value in `args` that none of its choices spells.
  const passed = options.filter((option) => !(isDefault(option) && isSettledBy(args, option)))
  const flags = passed.flatMap(flagsOf)
  const command = settings.text("command")
  return {
    key,
    displayName: settings.text("display_name") || key,
    instructionsFile: settings.text("instructions_file") || "AGENTS.md",
    chain,
    family: preset && root.name,
    preset,
    settings,
    options,
    selections,
    args,
    acpArgs: splitArgs(settings.list("acp_args") ?? [], options).rest,
    flags,
    flagsBeside: (words) => passed.filter((option) => !isSettledBy(words, option)).flatMap(flagsOf),
    commandLine: command ? [command, ...args, ...flags] : [],
  }
}
