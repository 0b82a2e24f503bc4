// Checks what no single file shows: names that clash, and names that lead nowhere.
import { existsSync } from "node:fs"
import type { Diagnostic } from "../../../base/diagnostic.ts"
import { didYouMean } from "../../../base/suggest.ts"
import type { Agent, Roster } from "../agents.ts"
import { allPacks } from "../composition.ts"
import { type Definition, packAgents } from "../definitions.ts"
import { namedSessionPatches, readNamedSessions } from "../named-sessions.ts"
import type { Section } from "../section.ts"
import type { Findings } from "./findings.ts"

const NAME = /^[A-Za-z0-9][\w-]*$/

/** What is missing may be in a pack that is not on this machine. */
const ifMissing = ({ unavailable }: Roster): Diagnostic["severity"] => (unavailable.length > 0 ? "warning" : "error")

/** Agents of Gas City's own packs, which cities patch, and why we have none of them. */
const NEEDLESS: ReadonlyArray<readonly [RegExp, string]> = [
  [/(^|\/)(core\.)?control-dispatcher$/, "the engine advances workflows by itself"],
  [/(^|\/)((bd|dolt)\.)*dog$/, "there is no Dolt server for it to look after"],
]

/** Reports a key whose name leads nowhere, which is harmless if it names one of those. */
const reportMissing = (
  findings: Findings,
  table: Section,
  key: string,
  problem: string,
  severity: Diagnostic["severity"],
): void => {
  const name = table.requiredText(key)
  const why = NEEDLESS.find(([pattern]) => pattern.test(name))?.[1]
  if (why) findings.at(table, key, `has no effect: gc has no "${name}" agent, as ${why}`, "warning")
  else findings.at(table, key, `"${name}" ${problem}`, severity)
}

const checkDuplicates = (
  kind: string,
  definitions: ReadonlyArray<Definition>,
  cityPath: string,
  findings: Findings,
): void => {
  const seen = new Map<string, Definition>()
  for (const definition of definitions) {
    const { address, table } = definition
    const earlier = seen.get(address)
    seen.set(address, definition)
    if (!earlier || earlier.table === table) continue
    // A table in the city's files may take its prompt from the directory of the same name.
    if (earlier.table.keys.length === 0 && earlier.pack?.path === cityPath && !definition.pack) continue
    const key = kind === "agent" || table.has("name") ? "name" : "template"
    findings.add(table.diagnostic(key, `${kind} "${address}" is also defined at ${earlier.table.placeOf(key)}`))
  }
}

const checkPatches = (roster: Roster, findings: Findings): void => {
  const names = roster.agents.map(({ name }) => name)
  const isMatched = new Set(
    roster.patches
      .filter(({ targets }) => roster.definitions.some(targets))
      .map(({ table, key }) => table.placeOf(key)),
  )
  for (const { table, key, pack } of roster.patches) {
    if (isMatched.has(table.placeOf(key))) continue
    const name = table.requiredText(key)
    // A pack's patch may be for an agent of a scope that the city does not use.
    if (pack && allPacks(roster).some((other) => packAgents(other).some(([defined]) => defined === name))) continue
    const others = roster.agents.filter((agent) => agent.name === name).map(({ address }) => address)
    const hint = others.length > 0 ? ` The city has ${others.join(", ")}.` : didYouMean(name, names)
    reportMissing(findings, table, key, `matches no agent.${hint}`, ifMissing(roster))
  }
}

export const checkRequirements = (roster: Roster, findings: Findings): void => {
  for (const pack of allPacks(roster)) {
    const importer = [...roster.rigPacks].find(([, packs]) => packs.includes(pack))?.[0]
    for (const table of pack.config.section("pack").sections("requires")) {
      const name = table.requiredText("agent")
      const dirs = table.text("scope") === "city" ? [""] : importer ? [importer] : []
      for (const dir of dirs.filter(
        (wanted) => !roster.agents.some((agent) => agent.name === name && agent.dir === wanted),
      ))
        findings.at(
          table,
          "agent",
          `"${name}" is not an agent of ${dir ? `rig ${dir}` : "the city"}`,
          ifMissing(roster),
        )
    }
  }
}

const dependenciesOf = ({ agents }: Roster, agent: Agent): ReadonlyArray<readonly [string, Agent | undefined]> =>
  (agent.settings.list("depends_on") ?? []).map((name) => [
    name,
    agents.find(
      (other) => other.dir === agent.dir && (other.name === name || other.address === `${agent.dir}/${name}`),
    ) ?? agents.find(({ address }) => address === name),
  ])

const checkDependencies = (roster: Roster, agent: Agent, findings: Findings): void => {
  const setter = agent.settings.setter("depends_on")
  if (!setter) return
  for (const [name, found] of dependenciesOf(roster, agent))
    if (!found) findings.at(setter, "depends_on", `names "${name}", which is no agent`, ifMissing(roster))
  const reached = new Set([agent])
  for (const next of reached)
    for (const [, found] of dependenciesOf(roster, next)) {
      if (found === agent) return findings.at(setter, "depends_on", `leads back to ${agent.address}`)
      if (found) reached.add(found)
    }
}

const checkAgent = (roster: Roster, agent: Agent, findings: Findings): void => {
  const { settings, definition } = agent
  if (!agent.isImplicit && !NAME.test(agent.name))
    findings.add(definition.table.diagnostic("name", `the name "${agent.name}" may hold only letters, digits, - and _`))
  const [least, most] = [settings.integer("min_active_sessions") ?? 0, settings.integer("max_active_sessions") ?? -1]
  if (most >= 0 && least > most)
    findings.at(settings.setter("min_active_sessions")!, "min_active_sessions", `is over the limit of ${most} sessions`)
  checkDependencies(roster, agent, findings)
}

const checkNamedSessions = (roster: Roster, findings: Findings): void => {
  const sessions = readNamedSessions(roster)
  checkDuplicates("named session", sessions, roster.city.path, findings)
  for (const { template, table, dir } of sessions) {
    if (roster.agents.some(({ address }) => address === template)) continue
    const name = table.requiredText("template")
    const hint = didYouMean(
      name,
      roster.agents.flatMap((agent) => (agent.name === name ? [] : agent.name)),
    )
    reportMissing(
      findings,
      table,
      "template",
      `is not an agent of ${dir ? `rig ${dir}` : "the city"}.${hint}`,
      "warning",
    )
  }
  for (const patch of namedSessionPatches(roster)) {
    const key = patch.text("name") ? "name" : "template"
    const place = patch.placeOf(key)
    const targets = sessions.filter(({ patches }) => patches.some((own) => own.placeOf(key) === place))
    if (targets.length === 0) reportMissing(findings, patch, key, "matches no named session", ifMissing(roster))
    if (new Set(targets.map(({ address }) => address)).size > 1)
      findings.at(patch, key, "matches several named sessions. Set name.")
  }
}

/** The agent's prompt file, if it has one that exists. `severity` is for one that does not. */
export const checkPrompt = (
  roster: Roster,
  agent: Agent,
  findings: Findings,
  severity: Diagnostic["severity"],
): string | undefined => {
  const file = findings.attempt(() => agent.promptTemplate, ifMissing(roster))
  if (!file || existsSync(file)) return file
  findings.at(
    agent.settings.setter("prompt_template")!,
    "prompt_template",
    `names ${file}, which does not exist`,
    severity,
  )
  return undefined
}

export const checkRoster = (roster: Roster, findings: Findings): void => {
  checkDuplicates("agent", roster.definitions, roster.city.path, findings)
  checkPatches(roster, findings)
  findings.attempt(() => checkNamedSessions(roster, findings))
  for (const agent of roster.agents) findings.attempt(() => checkAgent(roster, agent, findings))
}
