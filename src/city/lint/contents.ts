// Checks a pack's formulas, orders and prompts, as the commands that use them would read them.
import { basename, join } from "node:path"
import { compileRecipe, listFormulas, loadBundle } from "../../formula/index.ts"
import type { Roster } from "../config/agents.ts"
import { Findings } from "../config/check/findings.ts"
import { checkKeys } from "../config/check/keys.ts"
import { checkPrompt } from "../config/check/roster.ts"
import { allPacks } from "../config/composition.ts"
import { ORDER_FILE } from "../config/keys/order.ts"
import { corePackPath } from "../config/packs.ts"
import { Section } from "../config/section.ts"
import { readOrder } from "../orders/order.ts"
import { isTemplateFile, readTemplate } from "../prompts/files.ts"
import { filesUnder } from "./find.ts"

/** A formula that parses but cannot start leaves its pack usable, so it fails the pack only when `strict`. */
export const lintFormula = (
  { name, problem }: ReturnType<typeof listFormulas>[number],
  options: Parameters<typeof loadBundle>[1],
  findings: Findings,
  strict: boolean,
): void => {
  const own = new Findings()
  own.attempt(
    () => {
      const { bundle, warnings } = loadBundle({ name }, options)
      findings.add(...warnings)
      findings.add(...compileRecipe(bundle).warnings)
    },
    strict || problem ? undefined : "warning",
  )
  findings.add(...own.all.map((found) => ({ ...found, message: `${name} cannot start: ${found.message}` })))
}

export const lintFormulas = (roster: Roster, path: string, findings: Findings, strict: boolean): void => {
  // Every city has the core pack, so a pack may extend its formulas without importing it.
  const packs = new Set(
    [corePackPath(), ...allPacks(roster).map((pack) => pack.path)].filter((other) => other !== path),
  )
  const layers = [...packs, path].map((pack) => join(pack, "formulas"))
  for (const listing of listFormulas(layers.slice(-1)))
    lintFormula(listing, { layers, formulaV2: true }, findings, strict)
}

export const lintOrders = (path: string, findings: Findings): void => {
  const directory = join(path, "orders")
  for (const file of filesUnder(directory).filter((name) => name.endsWith(".toml"))) {
    const name = basename(file)
    if (file !== join(directory, name)) {
      if (name === "order.toml")
        findings.add({ severity: "warning", file, message: "has no effect: move it to orders/<name>.toml" })
      continue
    }
    findings.attempt(() => {
      const whole = Section.read(file)
      checkKeys(whole, ORDER_FILE, findings)
      if (findings.all.some((found) => found.file === file && found.severity === "error")) return
      const source = { name, scopedName: name, rig: undefined, tables: [whole.section("order")] as const }
      readOrder(source, { workspace: undefined, maxTimeoutMs: Infinity })
    })
  }
}

export const lintPrompts = (roster: Roster, path: string, findings: Findings): void => {
  const own = roster.agents.filter(
    (agent) => agent.configDir === path || agent.settings.setter("prompt_template")?.file === join(path, "pack.toml"),
  )
  const named = own.flatMap((agent) => checkPrompt(roster, agent, findings, "error") ?? [])
  const found = ["agents", "prompts", "template-fragments"].flatMap((name) => filesUnder(join(path, name)))
  for (const file of new Set([...named, ...found].filter(isTemplateFile))) findings.attempt(() => readTemplate(file))
}
