import type { City } from "../config/city.ts"
import { Settings } from "../config/settings.ts"

export interface Reaping {
  readonly dryRun: boolean
  readonly minAgeMs: number
}

const daemon = ({ files }: City): Settings => new Settings(files).within("daemon")

export const prunes = (city: City): boolean => daemon(city).boolean("auto_prune_worker_dir") ?? true

/** Nothing, if it is off. */
export const reapingOf = (city: City): Reaping | undefined => {
  const [settings, key] = [daemon(city), "auto_reap_closed_bead_worktrees"]
  const dryRun = !settings.boolean(key)
  if (dryRun && !settings.boolean(`${key}_dry_run`)) return undefined
  return { dryRun, minAgeMs: (settings.integer(`${key}_min_age_minutes`) ?? 10) * 60_000 }
}
