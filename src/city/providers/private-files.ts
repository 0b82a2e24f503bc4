// Where the files that a session's flags name are kept.
import { join } from "node:path"
import type { City } from "../config/city.ts"

export const launchDirectory = ({ path }: City): string => join(path, ".gc", "launch")

export const privateFile = (city: City, alias: string, name: string): string =>
  join(launchDirectory(city), `${encodeURIComponent(alias)}.${name}`)

/** Where it is remembered what was put in each work directory. */
export const placedRecords = (city: City): string => join(launchDirectory(city), "placed")
