// The prefix of a new rig. A project that has used Beads must keep the one that its ids have.
import { existsSync } from "node:fs"
import { join } from "node:path"
import { readText } from "../../base/document.ts"
import { Refusal } from "../../base/errors.ts"
import type { City } from "../config/city.ts"
import { derivePrefix, isPrefix } from "../config/rigs.ts"

interface Wish {
  readonly path: string
  readonly prefix: string | undefined
  readonly adopt: boolean
}

export const checkPrefix = (prefix: string): string => {
  if (isPrefix(prefix)) return prefix
  throw new Refusal("invalid_argument", `the prefix "${prefix}" may hold only letters, digits, - and _`)
}

const adoptedPrefix = ({ path, prefix, adopt }: Wish): string | undefined => {
  const beads = join(path, ".beads")
  const config = join(beads, "config.yaml")
  const hasBeads = [config, join(beads, "metadata.json"), join(beads, "issues.jsonl")].some(existsSync)
  if (hasBeads && !adopt) throw new Refusal("conflict", `${beads} holds a ledger. Pass --adopt to keep its prefix.`)
  if (!adopt) return undefined
  if (!hasBeads) throw new Refusal("not_found", `there is no ledger in ${beads} to adopt. Leave out --adopt.`)
  const text = existsSync(config) ? readText(config) : ""
  const found = /^issue[-_]prefix:[ \t]*["']?([^\s"'#]+)/m.exec(text)?.[1]?.replace(/-$/, "").toLowerCase()
  if (!found && !prefix) throw new Refusal("not_found", `${config} has no issue_prefix. Pass --prefix.`)
  if (found && prefix && found !== prefix.toLowerCase())
    throw new Refusal("conflict", `${config} has the prefix "${found}", not "${prefix}". Leave out --prefix.`)
  return found
}

export const prefixFor = (city: City, name: string, wish: Wish): string => {
  const adopted = adoptedPrefix(wish)
  const prefix = checkPrefix(adopted ?? wish.prefix ?? derivePrefix(name))
  const owner = [city, ...city.rigs].find((other) => other.prefix.toLowerCase() === prefix.toLowerCase())
  if (!owner) return prefix
  const hint = adopted ? "" : " Pass another with --prefix."
  throw new Refusal(
    "conflict",
    `${owner === city ? "the city" : `rig ${owner.name}`} has the prefix "${prefix}".${hint}`,
  )
}
