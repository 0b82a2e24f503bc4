import { existsSync } from "node:fs"
import { dirname, join } from "node:path"

/** The nearest directory, from `start` upwards, that holds `name`. */
export const ancestorWith = (name: string, start: string): string | undefined => {
  if (existsSync(join(start, name))) return start
  return dirname(start) === start ? undefined : ancestorWith(name, dirname(start))
}
