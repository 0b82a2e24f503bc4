import { existsSync } from "node:fs"
import { join, resolve } from "node:path"
import { Refusal } from "../../base/errors.ts"
import { didYouMean } from "../../base/suggest.ts"
import { CITY_FILE, type Whereabouts, locateCity } from "../config/city.ts"
import { gcHome } from "../home.ts"
import { readRegistry, realPath } from "./registry.ts"

/** The directory of the city that a path or a registered name stands for. It need not be readable, or even there. */
export const locateNamed = (named: string | undefined, whereabouts: Whereabouts): string | undefined => {
  if (!named) return locateCity(whereabouts)
  const entries = readRegistry(gcHome(whereabouts.env))
  const path = realPath(resolve(whereabouts.cwd, named))
  const isHere = existsSync(join(path, CITY_FILE)) || entries.some((entry) => entry.path === path)
  const registered = entries.find(({ name }) => name === named)?.path
  if (isHere && registered !== undefined && registered !== path)
    throw new Refusal(
      "conflict",
      `"${named}" is both a directory here and the name of ${registered}. Write ./${named} or that path.`,
    )
  if (isHere || registered) return registered ?? path
  try {
    return locateCity({ ...whereabouts, city: named })
  } catch (error) {
    if (!(error instanceof Refusal && error.code === "not_found")) throw error
    const hint = didYouMean(
      named,
      entries.map(({ name }) => name),
    )
    throw new Refusal("not_found", `"${named}" is neither a directory with a ${CITY_FILE} nor a city's name.${hint}`)
  }
}

/** The store that an agent of one city was given is not that of another city which it names. */
export const forgetOtherCity = (path: string, env: NodeJS.ProcessEnv): void => {
  const own = env["GC_CITY"] || env["GC_CITY_PATH"]
  if (own && existsSync(own) && realPath(own) !== path) delete env["GC_STORE_URL"]
}
