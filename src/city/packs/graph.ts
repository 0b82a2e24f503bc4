// Follows imports to the packs that they name, reading only what is on this machine.
import { existsSync, realpathSync } from "node:fs"
import { homedir } from "node:os"
import { dirname, join, resolve } from "node:path"
import { fileURLToPath } from "node:url"
import { withoutCredentials } from "../credentials.ts"
import type { Diagnostic } from "../../base/diagnostic.ts"
import { InvalidInput } from "../../base/errors.ts"
import { LIMITS } from "../../base/limits.ts"
import { ancestorWith } from "../config/ancestors.ts"
import { Section } from "../config/section.ts"
import { checkoutPath } from "./cache.ts"
import { confineAgents, escapes } from "./confine.ts"
import { type Import, importsOfPack } from "./imports.ts"
import { type Pin, type Pins, isCommit, legacySource, pinAt, readLegacyLock, readLock, shaOf } from "./lock.ts"
import { builtInOf, isRemote, parseRemote, remoteProblem } from "./source.ts"

export interface Pack {
  readonly path: string
  /** The name that the city or rig imports it under, also for the packs that it imports in turn. */
  readonly binding: string | undefined
  readonly config: Section
  /** For a fetched pack, the top of its repository's files, which no path in it may leave. */
  readonly checkout?: string | undefined
}

/** An import, and what it led to. */
export interface Link<I extends Import = Import> {
  readonly import: I
  readonly kind: "built-in" | "path" | "remote"
  readonly pin?: Pin | undefined
  readonly pack?: Pack | undefined
  /** Why there is no pack. */
  readonly problem?: string | undefined
  /** Whether the pack was reached earlier, where its imports are listed. */
  readonly isRepeat?: boolean
  readonly imports: ReadonlyArray<Link>
}

export type PinOf = (entry: Import) => Pin | undefined

/** The pack that ships with gc. */
export const corePackPath = (): string =>
  join(ancestorWith("packs/core/pack.toml", dirname(fileURLToPath(import.meta.url)))!, "packs", "core")

export const cannotImport = (entry: Import, reason: string, severity: Diagnostic["severity"] = "error"): Diagnostic =>
  entry.section.diagnostic(entry.key, `cannot import "${withoutCredentials(entry.source)}": ${reason}`, severity)

export const refuseImport = (entry: Import, reason: string): never => {
  throw new InvalidInput([cannotImport(entry, reason)])
}

/** What the city's locks say, read on first use. */
export const lockedPins = (cityPath: string): PinOf => {
  let pins: Pins | undefined
  return ({ source, legacy, section }) => {
    if (legacy === undefined) return (pins ??= readLock(cityPath)).get(source)
    const locked = readLegacyLock(cityPath).get(legacy)
    return locked?.source === legacySource(section, cityPath, "") ? locked : undefined
  }
}

/** The same, except that an import which names its commit needs no lock and beats a stale one. */
export const effectivePins = (cityPath: string): PinOf => {
  const locked = lockedPins(cityPath)
  return (entry) => {
    const [pin, sha] = [locked(entry), shaOf(entry.version)]
    if (sha === undefined || pin?.commit.startsWith(sha)) return pin
    return isCommit(sha) ? pinAt(sha) : undefined
  }
}

/** `//` is the city's directory. */
export const localPath = (source: string, base: string, cityPath: string): string => {
  if (source.startsWith("//")) return join(cityPath, source)
  return source.startsWith("~/") ? join(homedir(), source.slice(1)) : resolve(base, source)
}

interface Origin {
  readonly checkout: string
  readonly url: string
}

interface Location {
  readonly kind: Link["kind"]
  readonly pin?: Pin | undefined
  readonly path?: string | undefined
  readonly origin?: Origin | undefined
  readonly problem?: string
}

const locateRemote = (entry: Import, from: Origin | undefined, cityPath: string, pinOf: PinOf): Location => {
  const problem = remoteProblem(entry.source)
  if (problem) refuseImport(entry, problem)
  const { url, subpath } = parseRemote(entry.source)
  if (from && url.startsWith("file:") && !from.url.startsWith("file:")) {
    refuseImport(entry, "a pack from another machine may not import this machine's files.")
  }
  const pin = pinOf(entry)
  // Upstream keeps the checkout of a `[packs.*]` table in the city.
  const inCity = entry.legacy === undefined ? [] : [join(cityPath, ".gc", "cache", "packs", entry.legacy)]
  const found = pin && [checkoutPath(url, pin.commit), ...inCity].find((path) => existsSync(path))
  if (!found) return { kind: "remote", pin, problem: 'it is not installed. Run "gc import install".' }
  const checkout = realpathSync(found)
  return { kind: "remote", pin, path: join(checkout, subpath), origin: { checkout, url } }
}

const locate = (entry: Import, from: Origin | undefined, cityPath: string, pinOf: PinOf): Location => {
  const builtIn = builtInOf(entry.source)
  // The other bundled packs look after a Dolt server, and there is none here.
  if (builtIn) return { kind: "built-in", path: builtIn === "core" ? corePackPath() : undefined }
  if (isRemote(entry.source)) return locateRemote(entry, from, cityPath, pinOf)
  const base = dirname(entry.section.file)
  if (from && escapes(from.checkout, base, entry.source)) refuseImport(entry, "it leads out of the pack's repository.")
  return { kind: "path", path: localPath(entry.source, base, cityPath), origin: from }
}

export const follow = <I extends Import>(roots: ReadonlyArray<I>, cityPath: string, pinOf: PinOf): Array<Link<I>> => {
  const seen = new Map<string, Pack>()

  const visit = <E extends Import>(
    entry: E,
    binding: string | undefined,
    from: Origin | undefined,
    trail: ReadonlyArray<string>,
  ): Link<E> => {
    const { path: written, origin, ...location } = locate(entry, from, cityPath, pinOf)
    const link = { ...location, import: entry, imports: [] }
    if (written === undefined) return link
    if (!existsSync(join(written, "pack.toml"))) {
      const where = link.pin ? `that directory at commit ${link.pin.commit.slice(0, 12)}` : written
      return { ...link, problem: `there is no pack.toml in ${where}.` }
    }
    const path = realpathSync(written)
    if (trail.includes(path)) {
      const cycle = [...trail, path].join(" -> ")
      throw new InvalidInput([entry.section.diagnostic(entry.key, `imports form a cycle: ${cycle}`)])
    }
    if (trail.length > LIMITS.nesting) refuseImport(entry, `imports may be nested ${LIMITS.nesting} deep at most.`)
    const key = JSON.stringify([path, binding, entry.transitive])
    if (seen.has(key)) return { ...link, pack: seen.get(key), isRepeat: true }
    const pack = { path, binding, config: Section.read(join(path, "pack.toml")), checkout: origin?.checkout }
    seen.set(key, pack)
    if (origin) confineAgents(origin.checkout, path, pack.config)
    const imports = importsOfPack(pack.config)
      .filter((inner) => entry.transitive || inner.binding === undefined)
      .map((inner) => visit(inner, binding ?? inner.binding, origin, [...trail, path]))
    return { ...link, pack, imports }
  }

  return roots.map((root) => visit(root, root.binding, undefined, [cityPath]))
}

/** Each link before those that it imports. */
export const everyLink = (links: ReadonlyArray<Link>): Array<Link> =>
  links.flatMap((link) => [link, ...everyLink(link.imports)])
