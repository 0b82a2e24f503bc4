// One agent. What routing needs is read at once, and the rest only when it is asked for.
import { existsSync } from "node:fs"
import { basename, dirname, join, resolve } from "node:path"
import { checkoutOf, confined } from "../../base/fetched.ts"
import { type Composition, allPacks, packsServing } from "./composition.ts"
import { AGENT_FILE, type Definition, addressOf } from "./definitions.ts"
import { type Pack, corePackPath } from "./packs.ts"
import { type AgentPatch, layersOf } from "./patches.ts"
import { Section } from "./section.ts"
import { Settings } from "./settings.ts"

const IMPLICIT = Section.of("implicit", { default_sling_formula: "mol-do-work" })
const INHERITED = {
  provider: "provider",
  upstream: "upstream",
  default_sling_formula: "default_sling_formula",
  fallback_provider: "fallback_provider",
  quota_wait: "quota_wait",
  step_deadline: "step_deadline",
  step_deadline_grace: "step_deadline_grace",
}
/** What an agent says about its own provider, which would be wrong for another. */
const OF_ITS_PROVIDER = /^(args|option_defaults|upstream|resume_command|prompt_(mode|flag)|ready_.*|.*_patterns?)$/

const forAnyProvider = (layer: Section): Section =>
  layer.select(Object.fromEntries(layer.keys.filter((key) => !OF_ITS_PROVIDER.test(key)).map((key) => [key, key])))

/** What an agent's directory may hold in place of a key that names a file, best first. */
export const CONVENTIONS = {
  prompt_template: ["prompt.template.md", "prompt.md.tmpl", "prompt.md"],
  overlay_dir: ["overlay"],
  namepool: ["namepool.txt"],
  session_setup_script: [],
} as const

export type PathKey = keyof typeof CONVENTIONS

const cityDefaults = ({ city }: Composition): Array<Section> =>
  city.files.flatMap((file) => [file.section("agents"), file.section("agent_defaults")])

/** An imported pack's defaults beat the city's, except for the provider of a pack that is imported under no name. */
const defaultsFor = (composition: Composition, pack: Pack | undefined): Array<Section> => {
  const shared = [composition.cityPacks.at(-1)!.config.section("agent_defaults"), ...cityDefaults(composition)]
  const inherited = shared.map((table) => table.select(INHERITED))
  if (!pack || pack.path === composition.city.path) return inherited
  const provider = pack.binding ? [] : shared.map((table) => table.select({ provider: "provider" }))
  return [...inherited, pack.config.section("agent_defaults").select(INHERITED), ...provider]
}

const globalsOf = ({ path, config }: Pack): Section =>
  config.section("global").select({ session_live_append: "session_live" }, () =>
    config
      .section("global")
      .texts("session_live")
      .map((command) => command.replaceAll("{{.ConfigDir}}", () => path)),
  )

export class Agent {
  /** `[rig/][binding.]name`, which is what `gc.routed_to` holds. */
  readonly address: string
  readonly name: string
  /** The rig's name, or empty for an agent of the city. */
  readonly dir: string
  /** The name under which its pack is imported. */
  readonly binding: string | undefined
  /** Whether it stands for a provider. It then has no prompt of its own. */
  readonly isImplicit: boolean
  /** Whether several sessions may share its work. */
  readonly isPool: boolean
  readonly suspended: boolean
  readonly defaultFormula: string | undefined
  /** Any key of `agent.toml`, after defaults, patches and pack globals, with where it is set. */
  readonly settings: Settings
  readonly definition: Definition
  readonly #composition: Composition
  readonly #patches: ReadonlyArray<AgentPatch>
  #standIn: Agent | undefined

  constructor(definition: Definition, patches: ReadonlyArray<AgentPatch>, composition: Composition, standIn?: string) {
    const own = patches.filter(({ targets }) => targets(definition))
    const withGlobals = packsServing(composition, definition.rig).filter(({ config }) => config.has("global"))
    this.definition = definition
    this.#composition = composition
    this.#patches = own
    this.name = definition.name
    this.dir =
      own.findLast(({ key, table }) => key === "agent" && table.has("dir"))?.table.text("dir") ?? definition.dir
    this.binding = definition.binding
    this.address = addressOf(this.dir, this.binding, this.name)
    this.isImplicit = definition.isImplicit ?? false
    const layers = [
      ...(this.isImplicit ? [IMPLICIT] : []),
      ...defaultsFor(composition, definition.pack),
      definition.table,
      ...own.flatMap(layersOf),
      ...new Map(withGlobals.map((pack) => [pack.path, globalsOf(pack)])).values(),
    ]
    this.settings = new Settings(
      standIn ? [...layers.map(forAnyProvider), Section.of("fallback_provider", { provider: standIn })] : layers,
    )
    this.isPool = this.settings.integer("max_active_sessions") !== 1
    this.suspended = this.settings.boolean("suspended") ?? false
    this.defaultFormula = this.settings.text("default_sling_formula") || undefined
  }

  /** The same agent on another provider, or with none itself. */
  on(provider: string | undefined): Agent {
    if (provider === undefined) return this
    if (this.#standIn?.provider !== provider)
      this.#standIn = new Agent(this.definition, this.#patches, this.#composition, provider)
    return this.#standIn
  }

  /** The directory of the pack that defines it, or the city's. */
  get configDir(): string {
    return this.definition.pack?.path ?? this.#composition.city.path
  }

  /** Absolute. */
  get promptTemplate(): string | undefined {
    return this.path("prompt_template")
  }

  /** Its own, without the workspace's or its provider's. */
  get env(): Readonly<Record<string, string>> {
    return this.settings.table("env")
  }

  /** The template fragments that follow its prompt, in order and each once. */
  get fragments(): ReadonlyArray<string> {
    const { city, cityPacks } = this.#composition
    const packs = [this.definition.pack, cityPacks.at(-1)].flatMap(
      (pack) => pack?.config.section("agent_defaults") ?? [],
    )
    return [
      ...new Set([
        ...city.workspace.layers.flatMap((table) => table.texts("global_fragments")),
        ...(this.settings.list("inject_fragments") ?? []),
        ...(this.settings.list("append_fragments") ?? []),
        ...[...packs, ...cityDefaults(this.#composition)].flatMap((table) => table.texts("append_fragments")),
      ]),
    ]
  }

  /** As written: this and the queries are templates. */
  get workDir(): string | undefined {
    return this.settings.text("work_dir") || undefined
  }

  get workQuery(): string | undefined {
    return this.settings.text("work_query") || undefined
  }

  get slingQuery(): string | undefined {
    return this.settings.text("sling_query") || undefined
  }

  /** The key of its provider: its own, a default, or the workspace's. */
  get provider(): string | undefined {
    return this.settings.text("provider") || this.#composition.city.workspace.text("provider") || undefined
  }

  /** The file that a key names, else the one that its directory holds. `//x` is in the city, and `pack//x` in that pack. */
  path(key: PathKey): string | undefined {
    const [setter, written] = [this.settings.setter(key), this.settings.text(key)]
    if (!setter || !written) {
      if (this.isImplicit || (setter && setter !== this.definition.table)) return undefined
      const found = CONVENTIONS[key].map((name) => join(this.configDir, "agents", this.name, name)).find(existsSync)
      return found && confined(found)
    }
    const [, packName, rest] = /^([^/:.][^/:]*)?\/\/(.*)$/s.exec(written) ?? []
    if (rest === undefined) {
      const base = basename(setter.file) === AGENT_FILE ? this.configDir : dirname(setter.file)
      return confined(resolve(base, written), setter.file)
    }
    if (packName !== undefined && rest.split("/").includes(".."))
      setter.fail(key, `may not leave the pack "${packName}"`)
    const root = packName === undefined ? this.#composition.city.path : this.#packNamed(packName, setter, key)
    if (checkoutOf(setter.file) && !checkoutOf(root) && root !== corePackPath())
      setter.fail(key, `of a fetched pack may name only fetched or built-in packs: "${written}"`)
    return confined(join(root, rest))
  }

  #packNamed(name: string, setter: Section, key: PathKey): string {
    const named = allPacks(this.#composition).filter(({ config }) => config.section("pack").text("name") === name)
    const [path, ...others] = new Set(named.map((pack) => pack.path))
    if (path !== undefined && others.length === 0) return path
    const absence =
      this.#composition.unavailable.length > 0
        ? 'no installed import has that name. Run "gc import install".'
        : "no import has that name"
    return setter.fail(key, `names the pack "${name}", and ${path ? "several imports have that name" : absence}`)
  }
}
