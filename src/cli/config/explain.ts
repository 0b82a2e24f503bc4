import * as Effect from "effect/Effect"
import { stringify } from "smol-toml"
import { attempt } from "../../base/attempt.ts"
import { formatDiagnostic } from "../../base/diagnostic.ts"
import { Refusal } from "../../base/errors.ts"
import { didYouMean } from "../../base/suggest.ts"
import { type Agent, type Roster, findAgent } from "../../city/config/agents.ts"
import { agentTree, providerTree } from "../../city/config/resolved/city.ts"
import { type Branch, withoutSecrets } from "../../city/config/resolved/tree.ts"
import { withoutCredentials } from "../../city/credentials.ts"
import type { Section } from "../../city/config/section.ts"
import { declaredProviders } from "../../city/providers/declared.ts"
import { isRestrictedByDefault } from "../../city/providers/permissions.ts"
import { PRESETS } from "../../city/providers/presets.ts"
import { type Provider, resolveProvider } from "../../city/providers/resolve.ts"
import { type Command, Globals, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { print, printError, printResult } from "../output.ts"
import { plainJson, provenanceOf } from "./json.ts"
import { CONFIG_FLAGS, loadChecked } from "./load.ts"
import { tomlLines } from "./toml.ts"

const commandOf = ({ commandLine }: Provider, showSecrets: boolean): string =>
  (showSecrets ? commandLine : withoutCredentials(commandLine))
    .map((word) => (/^[\w./:=@-]+$/.test(word) ? word : JSON.stringify(word)))
    .join(" ")

const findProvider = (roster: Roster, key: string): Provider => {
  const provider = resolveProvider(roster, key)
  if (provider) return provider
  const hint = didYouMean(key, [...declaredProviders(roster).keys(), ...Object.keys(PRESETS)])
  throw new Refusal("not_found", `the city has no provider "${key}".${hint}`)
}

const chooseAgents = (roster: Roster, name: string | undefined, rig: string | undefined): ReadonlyArray<Agent> => {
  if (rig !== undefined && !roster.rigPacks.has(rig))
    throw new Refusal("not_found", `the city has no rig "${rig}".${didYouMean(rig, roster.rigPacks.keys())}`)
  const agents = roster.agents.filter(({ dir }) => rig === undefined || dir === rig)
  const named = agents.filter((agent) => name === undefined || agent.name === name)
  return name === undefined || named.length > 0 ? named : [findAgent({ ...roster, agents }, name, rig)]
}

const agentLines = (roster: Roster, agent: Agent, tree: Branch, showSecrets: boolean): Array<string> => {
  const ownCommand = agent.settings.text("start_command") || roster.city.workspace.text("start_command")
  const provider = ownCommand ? undefined : resolveProvider(roster, agent.provider ?? "", agent)
  const runs = provider ? [`Runs: ${commandOf(provider, showSecrets)}`] : []
  return [`Agent: ${agent.address}`, ...runs, ...tomlLines(tree, roster.city.path), ""]
}

const permissionLines = (provider: Provider): Array<string> => {
  const choices = isRestrictedByDefault(provider) ? provider.preset?.permissions : undefined
  return Object.entries(choices ?? {}).flatMap(([name, table]) => [
    "",
    `To let agents act ${name === "restricted" ? "only within limits" : "without asking"}, set:`,
    stringify({ providers: { [provider.key]: table } }).trim(),
  ])
}

const providerLines = (provider: Provider, tree: Branch, cityPath: string, showSecrets: boolean): Array<string> => [
  `Provider: ${provider.chain.map(({ kind, name }) => (kind === "builtin" ? `builtin:${name}` : name)).join(" -> ")}`,
  `Runs: ${commandOf(provider, showSecrets)}`,
  ...provider.options.map(
    ({ key, choices }) => `Option ${key}: ${choices.flatMap(({ value }) => value || []).join(", ")}`,
  ),
  ...tomlLines({ ...tree, entries: new Map([...tree.entries].filter(([key]) => key !== "options_schema")) }, cityPath),
  ...permissionLines(provider),
]

const providerJson = ({ key, chain, settings }: Provider, tree: Branch): object => {
  const layerOf = (sets: (layer: Section) => boolean): string | undefined => {
    const link = chain.find(({ layers }) => layers.some(sets))
    return link && `${link.kind === "builtin" ? "builtin:" : "providers."}${link.name}`
  }
  const fields = [...tree.entries.keys()].map((field) => [field, layerOf((layer) => layer.has(field))] as const)
  const maps = ["env", "option_defaults", "permission_modes"].map((field) => {
    const names = [...settings.entries(field).keys()]
    return [
      field,
      Object.fromEntries(names.map((name) => [name, layerOf((layer) => layer.section(field).has(name))])),
    ] as const
  })
  return {
    name: key,
    builtin_ancestor: chain.find(({ kind }) => kind === "builtin")?.name ?? "",
    chain: chain.map(({ kind, name }) => ({ kind, name })),
    resolved: plainJson(tree),
    provenance: {
      field_layer: Object.fromEntries(fields),
      map_key_layer: Object.fromEntries(maps),
      lines: Object.fromEntries(provenanceOf(tree).filter(([name]) => !name.startsWith("options_schema["))),
    },
  }
}

export const explain: Command = command({
  summary: "Show the settings of agents or of a provider, each with the file and line that set it",
  details: "--rig keeps to that rig's agents. --json is only for --provider.",
  examples: ["gc config explain --agent reviewer", "gc config explain --provider claude"],
  flags: {
    agent: flag.text("--agent NAME", "Only the agents of this name or address"),
    provider: flag.text("--provider NAME", "This provider, in place of agents"),
    ...CONFIG_FLAGS,
  },
  run: ({ agent, provider: key, overlays, showSecrets, json }) =>
    Effect.gen(function* () {
      if (key !== undefined && agent !== undefined)
        return yield* new Refusal("invalid_argument", "give --agent or --provider, not both")
      if (json && key === undefined) return yield* new Refusal("invalid_argument", "--json needs --provider")
      const { roster, diagnostics } = yield* loadChecked(overlays)
      const shown = (tree: Branch): Branch => (showSecrets ? tree : withoutSecrets(tree))
      yield* Effect.forEach(
        diagnostics.filter(({ severity }) => severity === "error").map(formatDiagnostic),
        printError,
      )
      if (key === undefined) {
        const { rig } = yield* Globals
        const lines = yield* attempt(() =>
          chooseAgents(roster, agent, rig).flatMap((one) =>
            agentLines(roster, one, shown(agentTree(one)), showSecrets),
          ),
        )
        return yield* print(lines.length > 0 ? lines.slice(0, -1) : "No agents found.")
      }
      const provider = yield* attempt(() => findProvider(roster, key))
      const tree = yield* attempt(() => shown(providerTree(provider)))
      return yield* json
        ? printResult(providerJson(provider, tree))
        : print(providerLines(provider, tree, roster.city.path, showSecrets))
    }),
})
