// Whether an agent may act without asking only because its preset says so.
import { Section } from "../config/section.ts"
import { PRESETS, type Preset } from "./presets.ts"
import type { Provider } from "./resolve.ts"

/** The two tables that a city may choose between, if the provider's preset is unrestricted. */
export const permissionChoices = ({ chain }: Provider): Preset["permissions"] => {
  const root = chain.at(-1)!
  return root.kind === "builtin" ? PRESETS[root.name]!.permissions : undefined
}

export const isUnrestrictedByDefault = (provider: Provider): boolean => {
  const choices = permissionChoices(provider)
  if (!choices) return false
  const { settings, selections, chain } = provider
  const unrestricted = Section.of("", choices.unrestricted)
  const setters = [
    ...unrestricted.section("option_defaults").keys.map((key) => selections.get(key)?.section),
    ...unrestricted.section("env").keys.map((name) => settings.entries("env").get(name)),
    ...(unrestricted.has("args") ? [settings.setter("args")] : []),
  ]
  return setters.some((setter) => setter?.file === chain.at(-1)!.layers[0]!.file)
}
