// The files that a new city starts with.
import { stringify } from "smol-toml"
import { CITY_FILE } from "../config/city.ts"
import type { Table } from "../config/section.ts"
import { NAMED_PACKS } from "../packs/source.ts"
import { providerTable } from "./providers.ts"

export const TEMPLATES = ["minimal", "gascity", "gastown", "empty", "custom"] as const

export type Template = (typeof TEMPLATES)[number]

export interface Choices {
  readonly template: Template
  /** The first is the default. */
  readonly providers: ReadonlyArray<string>
  /** Whether their agents act without asking. */
  readonly unrestricted: boolean
}

const HELLO = `formula = "hello"
description = "A first formula. Run it with: gc formula run hello --var name=you"

[requires]
formula_compiler = ">=2.0.0"

[vars.name]
default = "world"

[[steps]]
id = "greet"
title = "Greet {{name}}"
exec = { command = ["echo", "Hello, {{name}}"] }
`

const STARTERS = {
  "agents/worker/agent.toml": '# Work slung to "worker" waits for whoever runs: gc hook worker --claim\n',
  "formulas/hello.toml": HELLO,
}

/** The bindings are those that the packs' own formulas and prompts use. */
const importsOf = (template: Template): Table => {
  const pack = NAMED_PACKS.get(template)
  if (!pack) return {}
  if (template === "gastown") return { imports: { gastown: pack }, defaults: { rig: { imports: { gastown: pack } } } }
  return { imports: { gc: pack }, defaults: { rig: { imports: { gc: { ...pack, source: `${pack.source}/roles` } } } } }
}

export const packFile = (name: string): string =>
  stringify({ pack: { name, schema: 2 }, imports: { core: { source: "builtin:core" } } })

export const templateFiles = (name: string, prefix: string | undefined, choices: Choices): Record<string, string> => {
  const { template, providers, unrestricted } = choices
  const catalog = Object.fromEntries(providers.map((provider) => [provider, providerTable(provider, unrestricted)]))
  const fragments = template === "gastown" ? ["command-glossary", "operational-awareness"] : undefined
  return {
    "pack.toml": packFile(name),
    ...(template === "minimal" && STARTERS),
    [CITY_FILE]: stringify({
      workspace: { name, prefix, provider: providers[0], global_fragments: fragments },
      providers: providers.length > 0 ? catalog : undefined,
      ...importsOf(template),
    }),
  }
}
