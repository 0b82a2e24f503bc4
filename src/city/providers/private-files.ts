// Where the files that a session's flags name are kept.
import { join } from "node:path"
import type { City } from "../config/city.ts"

export const launchDirectory = ({ path }: City): string => join(path, ".gc", "launch")

export const privateFile = (city: City, alias: string, name: string): string =>
  join(launchDirectory(city), `${encodeURIComponent(alias)}.${name}`)
