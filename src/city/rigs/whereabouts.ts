// Finding a city from outside it. $GC_HOME lists only the cities, and each city says where its rigs are, so
// nothing is written in a rig and no copy of its path can go stale.
import { existsSync, readFileSync, readdirSync, realpathSync } from "node:fs"
import { join, resolve, sep } from "node:path"
import { Refusal, isGcError } from "../../base/errors.ts"
import { inMainCheckout } from "../branch.ts"
import type { City } from "../config/city.ts"
import { SITE_FILE } from "../config/machine.ts"
import type { Rig } from "../config/rigs.ts"
import { Section } from "../config/section.ts"
import { gcHome } from "../home.ts"

/** One file to a city, which holds its path. Not `cities.toml`, since a supervisor starts whatever that lists. */
export const knownCitiesDirectory = (env: NodeJS.ProcessEnv): string => join(gcHome(env), "known-cities")

/** Reads a city, if it is still there. */
type Read = (path: string) => City | undefined

export const knownPaths = (env: NodeJS.ProcessEnv): Array<string> => {
  const directory = knownCitiesDirectory(env)
  const names = existsSync(directory) ? readdirSync(directory).filter((name) => !name.includes(".")) : []
  const registered = Section.readOptional(join(gcHome(env), "cities.toml")).sections("cities")
  const paths = [
    ...names.map((name) => readFileSync(join(directory, name), "utf8")),
    ...registered.map((entry) => entry.requiredText("path")),
  ]
  return [...new Set(paths.filter(existsSync).map((path) => realpathSync(path)))]
}

type Known = Pick<City, "path" | "name"> & { readonly rigs: ReadonlyArray<Pick<Rig, "path">> }

/** One city's mistake must not stop commands elsewhere, but its own rigs still lead to it, and so to the error. */
const knownCities = (env: NodeJS.ProcessEnv, read: Read): Array<Known> =>
  knownPaths(env).flatMap((path) => {
    const bound = (): Known => ({ path, name: "", rigs: boundRigs(path) })
    for (const look of [read, bound]) {
      try {
        return look(path) ?? []
      } catch (error) {
        if (!isGcError(error)) throw error
      }
    }
    return []
  })

const boundRigs = (cityPath: string): Known["rigs"] =>
  Section.readOptional(join(cityPath, SITE_FILE))
    .sections("rig")
    .map((entry) => ({ path: resolve(cityPath, entry.requiredText("path")) }))

const innermost = <R extends Pick<Rig, "path">>(rigs: ReadonlyArray<R>, directory: string): Array<R> => {
  const around = rigs.flatMap((rig) => {
    const root = rig.path !== undefined && existsSync(rig.path) && realpathSync(rig.path)
    return root && `${directory}${sep}`.startsWith(`${root}${sep}`) ? { rig, depth: root.length } : []
  })
  const deepest = Math.max(...around.map(({ depth }) => depth))
  return around.filter(({ depth }) => depth === deepest).map(({ rig }) => rig)
}

/** The innermost rigs that hold a directory, or else that hold the checkout which it is a git worktree of. */
export const rigsAround = <R extends Pick<Rig, "path">>(rigs: ReadonlyArray<R>, directory: string): Array<R> => {
  const direct = innermost(rigs, directory)
  const original = direct.length === 0 && rigs.length > 0 ? inMainCheckout(directory) : undefined
  return original === undefined ? direct : innermost(rigs, original)
}

const onlyCity = (paths: ReadonlyArray<string>, clash: string): string | undefined => {
  const cities = [...new Set(paths)].toSorted()
  if (cities.length <= 1) return cities[0]
  throw new Refusal("conflict", `${clash}: ${cities.join(" and ")}. Pass --city with the path of one.`)
}

export const cityOfRigAt = (directory: string, env: NodeJS.ProcessEnv, read: Read): string | undefined => {
  const rigs = knownCities(env, read).flatMap((city) => city.rigs.map(({ path }) => ({ path, city: city.path })))
  const cities = rigsAround(rigs, directory).map(({ city }) => city)
  return onlyCity(cities, "this directory is a rig of several cities")
}

export const cityNamed = (name: string, env: NodeJS.ProcessEnv, read: Read): string | undefined => {
  const cities = knownCities(env, read).flatMap((city) => (city.name === name ? city.path : []))
  return onlyCity(cities, `several cities are called "${name}"`)
}
