// Everything that can be wrong with a city's config. Only the commands that report on config pay for this.
import type { Diagnostic } from "../../../base/diagnostic.ts"
import { didYouMean } from "../../../base/suggest.ts"
import { zoneProblem } from "../../../engine/schedule/trigger.ts"
import { readCatalog } from "../../orders/catalog.ts"
import { cityRetention } from "../../retention.ts"
import { type Roster, agentsByName, readRoster } from "../agents.ts"
import { type City, readCity, readCityFiles } from "../city.ts"
import { allPacks, compose } from "../composition.ts"
import { CITY, SITE } from "../keys/city.ts"
import { readMachine } from "../machine.ts"
import type { Section } from "../section.ts"
import { Findings } from "./findings.ts"
import { checkKeys } from "./keys.ts"
import { checkPackFiles } from "./pack.ts"
import { checkProviders } from "./providers.ts"
import { checkPrompt, checkRequirements, checkRoster } from "./roster.ts"
import { checkUsage } from "./usage.ts"

export interface CheckedCity {
  /** Absent if the config is too broken to resolve. */
  readonly roster: Roster | undefined
  readonly diagnostics: ReadonlyArray<Diagnostic>
}

const checkRigs = (roster: Roster, site: Section, findings: Findings): void => {
  const { files, rigs } = roster.city
  const names = rigs.map(({ name }) => name)
  const checkName = (table: Section, severity: Diagnostic["severity"]): void => {
    const name = table.requiredText("name")
    if (!names.includes(name))
      findings.at(table, "name", `"${name}" matches no rig.${didYouMean(name, names)}`, severity)
  }
  for (const patch of files.flatMap((file) => file.section("patches").sections("rigs"))) checkName(patch, "error")
  for (const binding of site.sections("rig")) checkName(binding, "warning")
  for (const { name, path, config, slingTargets } of rigs) {
    if (!path) findings.add(config.diagnostic("name", `rig ${name} has no path in ${site.file}`, "warning"))
    const key = config.texts("default_sling_targets").length > 0 ? "default_sling_targets" : "default_sling_target"
    const known = slingTargets.length > 0 ? agentsByName(roster, name).map(([agent]) => agent) : []
    for (const target of slingTargets.filter((wanted) => !known.includes(wanted)))
      findings.at(config, key, `"${target}" matches no agent.${didYouMean(target, known)}`, "warning")
  }
}

/** The values that other parts of gc read by their own rules. Orders' own files are for `gc lint`. */
const checkReaders = (city: City, findings: Findings): void => {
  findings.attempt(() => cityRetention(city))
  const zone = city.workspace.text("timezone")
  const problem = zone && zoneProblem(zone)
  if (problem) findings.at(city.workspace.setter("timezone")!, "timezone", problem)
  const problems = findings.attempt(() => readCatalog(city).problems) ?? []
  const isNew = ({ file, line }: Diagnostic): boolean =>
    !findings.all.some((old) => old.file === file && old.line === line)
  findings.add(...problems.filter((found) => city.files.some(({ file }) => file === found.file) && isNew(found)))
}

const resolveChecked = (path: string, overlays: ReadonlyArray<string>, findings: Findings): Roster => {
  const files = readCityFiles(path, overlays)
  const { site } = readMachine(path)
  for (const file of files) checkKeys(file, CITY, findings)
  checkKeys(site, SITE, findings)
  const composition = compose(readCity(path, files))
  findings.add(...composition.unavailable.map((describe) => ({ ...describe(), severity: "error" as const })))
  for (const pack of new Map(allPacks(composition).map((one) => [one.path, one])).values())
    checkPackFiles(pack, findings)
  const roster = readRoster(composition.city, composition)
  for (const check of [checkRoster, checkRequirements, checkProviders]) findings.attempt(() => check(roster, findings))
  for (const agent of roster.agents) checkPrompt(roster, agent, findings, "warning")
  findings.attempt(() => checkRigs(roster, site, findings))
  checkReaders(roster.city, findings)
  findings.attempt(() => checkUsage(roster, findings))
  return roster
}

/** `overlays` are further fragments, which apply last. */
export const checkCity = (path: string, overlays: ReadonlyArray<string> = []): CheckedCity => {
  const findings = new Findings()
  const roster = findings.attempt(() => resolveChecked(path, overlays, findings))
  return { roster, diagnostics: findings.all }
}
