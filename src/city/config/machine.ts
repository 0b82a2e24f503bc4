// What a city keeps under `.gc/`, because it holds on one machine only.
import { join } from "node:path"
import { Section } from "./section.ts"
import type { Settings } from "./settings.ts"

export const SITE_FILE: string = join(".gc", "site.toml")
/** `{"city": {"suspended": true}, "rigs": {"shop": {"suspended": false}}}` */
export const SUSPENSION_FILE: string = join(".gc", "runtime", "suspension-state.json")

export interface Machine {
  readonly site: Section
  readonly suspension: Section
}

export const readMachine = (cityPath: string): Machine => ({
  site: Section.readOptional(join(cityPath, SITE_FILE)),
  suspension: Section.readOptional(join(cityPath, SUSPENSION_FILE)),
})

/** What was last chosen on this machine beats what the config starts with. */
export const isSuspended = (chosen: Section, config: Settings): boolean =>
  chosen.boolean("suspended") ?? (config.boolean("suspended_on_start") === true || config.boolean("suspended") === true)
