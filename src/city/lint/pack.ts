// Checks one pack by itself, as the root of a city with one rig, so that agents of either scope are there.
import { existsSync } from "node:fs"
import { join } from "node:path"
import type { Diagnostic } from "../../base/diagnostic.ts"
import { type Roster, readRoster } from "../config/agents.ts"
import { Findings } from "../config/check/findings.ts"
import { checkPackFiles } from "../config/check/pack.ts"
import { checkRoster } from "../config/check/roster.ts"
import { CITY_FILE, readCity, readCityFiles } from "../config/city.ts"
import { Section } from "../config/section.ts"
import { cannotImport, effectivePins, everyLink, follow } from "../packs/graph.ts"
import { importsOfPack } from "../packs/imports.ts"
import { lintFormulas, lintOrders, lintPrompts } from "./contents.ts"

export interface LintedPack {
  readonly path: string
  readonly name: string | undefined
  readonly diagnostics: ReadonlyArray<Diagnostic>
}

const rosterAround = (path: string): Roster => {
  const cityFile = join(path, CITY_FILE)
  const files = existsSync(cityFile) ? readCityFiles(path) : []
  const hasRigs = files.some((file) => file.has("rigs"))
  const standIn = Section.of(cityFile, hasRigs ? {} : { rigs: [{ name: "rig", prefix: "stand-in" }] })
  return readRoster(readCity(path, [...files, standIn]))
}

/** A remote pack that is not installed is the machine's lack, and no fault of the pack. */
const lintImports = (path: string, config: Section, findings: Findings): void => {
  for (const { import: entry, kind, problem } of everyLink(follow(importsOfPack(config), path, effectivePins(path))))
    if (problem) findings.add(cannotImport(entry, problem, kind === "remote" ? "warning" : "error"))
}

export const lintPack = (path: string, { strict = false } = {}): LintedPack => {
  const findings = new Findings()
  const config = findings.attempt(() => Section.read(join(path, "pack.toml")))
  if (config) {
    findings.attempt(() => checkPackFiles({ path, config }, findings))
    findings.attempt(() => lintImports(path, config, findings))
  }
  const roster = findings.attempt(() => rosterAround(path))
  if (roster) {
    findings.attempt(() => checkRoster(roster, findings))
    findings.attempt(() => lintPrompts(roster, path, findings))
    lintFormulas(roster, path, findings, strict)
  }
  lintOrders(path, findings)
  return { path, name: findings.attempt(() => config?.section("pack").text("name")), diagnostics: findings.all }
}
