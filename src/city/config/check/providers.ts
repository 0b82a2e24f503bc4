// Checks that providers resolve, and that agents choose among what exists.
import { didYouMean } from "../../../base/suggest.ts"
import { declaredProviders } from "../../providers/declared.ts"
import { isRestrictedByDefault, unchosenWarning } from "../../providers/permissions.ts"
import { PRESETS } from "../../providers/presets.ts"
import { type Provider, resolveProvider } from "../../providers/resolve.ts"
import type { Roster } from "../agents.ts"
import type { Section } from "../section.ts"
import type { Findings } from "./findings.ts"

/** These only warn, because such a choice is left off the command line and the rest still works. */
const checkSelections = (provider: Provider, findings: Findings): void => {
  for (const [name, { section, key, value }] of provider.selections) {
    const values = provider.options.find((option) => option.key === name)?.choices.map((choice) => choice.value)
    if (value === "" || values?.includes(value)) continue
    const hint = values
      ? didYouMean(value, values)
      : didYouMean(
          name,
          provider.options.map((option) => option.key),
        )
    const lack = values ? `no ${name} "${value}"` : `no option "${name}"`
    findings.at(section, key, `has no effect: ${provider.key} has ${lack}.${hint}`, "warning")
  }
}

const checkProvider = (provider: Provider, table: Section, findings: Findings): void => {
  const { key, settings } = provider
  if (provider.commandLine.length === 0) findings.at(table, "command", "is not set, here or in a base", "warning")
  if (settings.text("prompt_mode") === "flag" && !settings.text("prompt_flag"))
    findings.at(settings.setter("prompt_mode")!, "prompt_mode", 'is "flag", which needs a prompt_flag')
  if (isRestrictedByDefault(provider)) findings.add(table.diagnostic("base", unchosenWarning(key), "warning"))
  checkSelections(provider, findings)
}

export const checkProviders = (roster: Roster, findings: Findings): void => {
  const declared = declaredProviders(roster)
  for (const [key, tables] of declared)
    findings.attempt(() => checkProvider(resolveProvider(roster, key)!, tables[0]!, findings))

  const checkName = (table: Section | undefined, key: string): void => {
    const name = table?.text(key)
    if (!table || !name || declared.has(name)) return
    const hint = Object.hasOwn(PRESETS, name)
      ? ` Add [providers.${name}] with base = "builtin:${name}".`
      : didYouMean(name, declared.keys())
    findings.at(table, key, `"${name}" is not in [providers].${hint}`)
  }
  checkName(roster.city.workspace.setter("provider"), "provider")
  for (const file of roster.city.files)
    for (const patch of file.section("patches").sections("providers")) checkName(patch, "name")
  for (const agent of roster.agents) {
    if (agent.settings.text("start_command")) continue
    checkName(agent.settings.setter("provider"), "provider")
    checkName(agent.settings.setter("fallback_provider"), "fallback_provider")
    const provider = findings.attempt(() => resolveProvider(roster, agent.provider ?? "", agent))
    if (provider) checkSelections(provider, findings)
  }
}
