// The lock files that go with a set of imports, in upstream's layout.
import { createHash } from "node:crypto"
import { existsSync, readFileSync, statSync } from "node:fs"
import { join, relative } from "node:path"
import { isDeepStrictEqual } from "node:util"
import { stringify } from "smol-toml"
import { type FileChange, textOf } from "../edit/index.ts"
import { filesBelow } from "./walk.ts"
import type { Link } from "./graph.ts"
import { LEGACY_LOCK_FILE, LOCK_FILE, type Pin, type Pins, isCommit, pinAt, readLock, shaOf } from "./lock.ts"
import { isRemote, remoteProblem } from "./source.ts"

/** What packs.lock should hold. Built-in packs need no pin here, but upstream reads the same file and wants theirs. */
export const pinsOf = (links: ReadonlyArray<Link>, old: Pins): Map<string, Pin> =>
  new Map(
    links.flatMap(({ import: { source, version, legacy }, kind, pin }) => {
      if (legacy !== undefined || !isRemote(source) || remoteProblem(source)) return []
      const [kept, sha = ""] = [old.get(source), shaOf(version)]
      const held = kind !== "built-in" ? pin : isCommit(sha) && kept?.commit !== sha ? pinAt(sha) : kept
      return held ? [[source, held] as const] : []
    }),
  )

/** A lock that already says this is left as it is. */
export const lockChanges = (cityPath: string, pins: Pins): Array<FileChange> => {
  if (isDeepStrictEqual(pins, readLock(cityPath))) return []
  const file = join(cityPath, LOCK_FILE)
  const packs = Object.fromEntries([...pins.keys()].toSorted().map((source) => [source, pins.get(source)]))
  return [{ file, before: textOf(file), after: stringify({ schema: 1, packs }) }]
}

const contentHash = (directory: string): string => {
  const hash = createHash("sha256")
  const paths = filesBelow(directory).map(({ path }) => path)
  for (const path of paths.filter((file) => existsSync(file) && statSync(file).isFile()).toSorted()) {
    hash
      .update(`${relative(directory, path)}\0`)
      .update(readFileSync(path))
      .update("\0")
  }
  return `sha256:${hash.digest("hex")}`
}

export const legacyLockChanges = (cityPath: string, links: ReadonlyArray<Link>): Array<FileChange> => {
  const entries = links.flatMap(({ import: { legacy, section }, pin, pack }) => {
    if (legacy === undefined || !pin || !pack) return []
    const [source, ref = ""] = [section.text("source"), section.text("ref")]
    return [[legacy, { source, ref, commit: pin.commit, hash: contentHash(pack.path) }] as const]
  })
  const file = join(cityPath, LEGACY_LOCK_FILE)
  return entries.length > 0
    ? [{ file, before: textOf(file), after: stringify({ packs: Object.fromEntries(entries) }) }]
    : []
}
