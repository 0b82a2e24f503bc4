// What a city imports, and whether that is what is installed. None of this uses the network.
import { existsSync, readFileSync } from "node:fs"
import { join } from "node:path"
import type { Diagnostic } from "../../base/diagnostic.ts"
import { Refusal } from "../../base/errors.ts"
import type { City } from "../config/city.ts"
import { sha256 } from "./cache.ts"
import { isIntact } from "./checkout.ts"
import { withGit } from "./git.ts"
import { type Link, effectivePins, everyLink, follow, lockedPins } from "./graph.ts"
import { type Declared, declaredImports, labelOf, legacyImports, nameOf } from "./imports.ts"
import type { Installation } from "./install.ts"
import { LOCK_FILE, type Pins, readLock } from "./lock.ts"
import { constraintsOn } from "./resolve.ts"
import { satisfies } from "./versions.ts"

/** With a rig, only that rig's own imports. */
export const importGraph = (city: City, rig?: string): Array<Link<Declared>> => {
  const roots = declaredImports(city).filter(({ scope }) => rig === undefined || scope === `rig:${rig}`)
  return follow(roots, city.path, effectivePins(city.path))
}

export const legacyGraph = (city: City): Array<Link> => follow(legacyImports(city), city.path, effectivePins(city.path))

export const lockState = ({ path }: City): { file: string; hash: string | undefined; pins: Pins } => {
  const file = join(path, LOCK_FILE)
  return { file, pins: readLock(path), hash: existsSync(file) ? sha256(readFileSync(file)) : undefined }
}

export interface Reason {
  readonly link: Link
  /** The names that lead to it, its own last. */
  readonly via: ReadonlyArray<string>
}

/** Each way in which the city reaches an import of this name or source. */
export const reasonsFor = (city: City, wanted: string, rig: string | undefined): Array<Reason> => {
  const ways = (link: Link, via: ReadonlyArray<string>): Array<Reason> => [
    ...([link.import.source, nameOf(link.import), via.at(-1)].includes(wanted) ? [{ link, via }] : []),
    ...link.imports.flatMap((inner) => ways(inner, [...via, nameOf(inner.import)])),
  ]
  const reasons = importGraph(city, rig).flatMap((link) => ways(link, [labelOf(link.import)]))
  if (reasons.length === 0) throw new Refusal("not_found", `nothing imports "${wanted}". See "gc import list --tree".`)
  return reasons.toSorted((a, b) => a.via.length - b.via.length)
}

export interface Checked {
  readonly remotes: number
  /** Each message starts with upstream's code for it. */
  readonly issues: ReadonlyArray<Diagnostic>
}

export const checkImports = (city: City): Installation<Checked> =>
  withGit(city.path, async (git) => {
    const locked = lockedPins(city.path)
    const links = everyLink(importGraph(city))
    const remotes = links.filter(({ kind }) => kind === "remote")

    const issueOf = async ({ import: entry, kind, pack, problem }: Link): Promise<[string, string] | undefined> => {
      if (kind !== "remote") return problem ? ["invalid-local-pack", problem] : undefined
      const pin = locked(entry)
      if (!pin) return ["missing-lock-entry", "it is not locked."]
      const unmet = constraintsOn(remotes, entry.source).find((constraint) => !satisfies(pin, constraint))
      if (unmet) return ["lock-constraint-mismatch", `it is locked at ${pin.version}, which is not ${unmet}.`]
      if (!pack) return ["missing-cache", problem!]
      const isChanged = !(await isIntact(git, pack.checkout!, pin.commit))
      return isChanged ? ["cache-worktree-dirty", `the files in ${pack.checkout} have been changed.`] : undefined
    }

    const issues: Array<Diagnostic> = []
    for (const link of links) {
      const { section, key, source } = link.import
      const issue = await issueOf(link)
      if (issue) issues.push(section.diagnostic(key, `${issue[0]}: ${source}: ${issue[1]}`))
    }
    // A pack that is missing may be what imports them.
    const { file, pins } = lockState(city)
    for (const source of links.some(({ problem }) => problem) ? [] : pins.keys()) {
      if (links.some((link) => link.import.source === source)) continue
      issues.push({ severity: "error", file, message: `stale-lock-entry: ${source}: nothing imports it.` })
    }
    return { remotes: new Set(remotes.map((link) => link.import.source)).size, issues }
  })
