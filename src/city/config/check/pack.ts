// Checks the config files of one pack, each by itself.
import { agentFiles } from "../definitions.ts"
import { AGENT } from "../keys/agent.ts"
import { PACK } from "../keys/pack.ts"
import type { Pack } from "../packs.ts"
import { Section } from "../section.ts"
import type { Findings } from "./findings.ts"
import { checkKeys } from "./keys.ts"
import { existsSync } from "node:fs"

export const checkPackFiles = ({ path, config }: Pick<Pack, "path" | "config">, findings: Findings): void => {
  // A city need not have a pack.toml.
  if (existsSync(config.file)) checkKeys(config, PACK, findings, { strict: true })
  for (const [name, file] of agentFiles(path)) {
    const table = findings.attempt(() => Section.readOptional(file))
    if (!table) continue
    checkKeys(table, AGENT, findings)
    if (table.has("name") && table.values["name"] !== name)
      findings.at(table, "name", `has no effect: the agent is "${name}", after its directory`, "warning")
  }
}
