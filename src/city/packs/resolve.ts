// Chooses a commit for every remote source that the imports reach, and fetches it.
import { InvalidInput, Refusal } from "../../base/errors.ts"
import { ensureCheckout, listRefs } from "./checkout.ts"
import type { Git } from "./git.ts"
import { type Link, cannotImport, everyLink, follow, lockedPins, refuseImport } from "./graph.ts"
import type { Import } from "./imports.ts"
import { type Pin, pinAt, shaOf } from "./lock.ts"
import { parseRemote } from "./source.ts"
import { releases, satisfies, versionProblem } from "./versions.ts"

/** Packs could go on changing each other's versions for ever. */
const MOST_CHOICES = 500

const refuse = (message: string): never => {
  throw new Refusal("not_found", message)
}

/** The pin's commit may be only the start of a hash. */
const choose = async (git: Git, entry: Import, constraints: ReadonlyArray<string>): Promise<Pin> => {
  const { url, ref } = parseRemote(entry.source)
  const allows = (pin: Pin): boolean => constraints.every((constraint) => satisfies(pin, constraint))
  const wanted = constraints.join(" and ")
  const [sha] = constraints.flatMap((constraint) => shaOf(constraint) ?? []).toSorted((a, b) => b.length - a.length)
  if (sha !== undefined) return allows(pinAt(sha)) ? pinAt(sha) : refuse(`it cannot be at once ${wanted}.`)

  const refs = await listRefs(git, url)
  const tags = releases(refs)
  if (constraints.length > 0) {
    const newest = tags.slice(0, 5).map(({ version }) => version)
    const known = newest.length > 0 ? `The newest are ${newest.join(", ")}.` : "It has no tag such as v1.0.0."
    return tags.find(allows) ?? refuse(`no version matches ${wanted}. ${known}`)
  }
  if (ref === undefined) {
    const release = entry.legacy === undefined ? tags.find((tag) => satisfies(tag, "*")) : undefined
    return release ?? pinAt(refs.get("HEAD") ?? refuse("the repository has no default branch."))
  }
  const commit = refs.get(`refs/tags/${ref}`) ?? refs.get(`refs/heads/${ref}`) ?? refs.get(ref)
  return pinAt(commit ?? (/^[0-9a-f]{7,64}$/.test(ref) ? ref : refuse(`it has no branch or tag "${ref}".`)))
}

export const constraintsOn = (links: ReadonlyArray<Link>, source: string): Array<string> => {
  const entries = links.map((link) => link.import).filter((entry) => entry.source === source)
  const checked = entries.flatMap((entry) => {
    const problem = entry.version && versionProblem(entry.version)
    return problem ? refuseImport(entry, problem) : (entry.version ?? [])
  })
  return [...new Set(checked)]
}

/** A locked commit stays for as long as it is allowed, unless `isUpgraded` says otherwise. */
export const resolveImports = async <I extends Import>(
  git: Git,
  cityPath: string,
  roots: ReadonlyArray<I>,
  isUpgraded: (entry: Import) => boolean,
): Promise<Array<Link<I>>> => {
  const locked = lockedPins(cityPath)
  // Only chosen packs are read, so a version that is about to be replaced has no say.
  const chosen = new Map<string, Pin>()

  const settle = async (entry: Import, constraints: ReadonlyArray<string>): Promise<Pin> => {
    const old = locked(entry)
    const stays = old && !isUpgraded(entry) && constraints.every((constraint) => satisfies(old, constraint))
    const pin = stays ? old : await choose(git, entry, constraints)
    const commit = await ensureCheckout(git, parseRemote(entry.source).url, pin.commit)
    const { version } = commit === pin.commit ? pin : pinAt(commit)
    if (old?.commit === commit && old.version === version) return old
    return { version, commit, fetched: new Date().toISOString().replace(/\.\d+/, "") }
  }

  for (let choices = 0; choices < MOST_CHOICES; choices++) {
    const graph = follow(roots, cityPath, ({ source }) => chosen.get(source))
    const remotes = everyLink(graph).filter(({ kind }) => kind === "remote")
    const next = remotes.find(({ import: { source }, pin }) => {
      const constraints = constraintsOn(remotes, source)
      return !pin || !constraints.every((constraint) => satisfies(pin, constraint))
    })?.import
    if (!next) return graph
    try {
      chosen.set(next.source, await settle(next, constraintsOn(remotes, next.source)))
    } catch (error) {
      throw error instanceof Refusal ? new InvalidInput([cannotImport(next, error.message)]) : error
    }
  }
  throw new Refusal("limit_exceeded", `the imports' versions were not settled after ${MOST_CHOICES} choices`)
}
