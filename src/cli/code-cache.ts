// V8 caches only the functions that have run. So each top-level command has a file of its own, which keeps it small,
// and the file is written again whenever the command is used in a new way, which keeps it complete.
import { lstatSync, mkdirSync, readFileSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import type { Script } from "node:vm"

export interface CodeCache {
  readonly code: Buffer | undefined
  /** `shape` is the command's words, then whatever tells one way of using it from another. */
  readonly update: (script: Script, shape: ReadonlyArray<string>) => void
}

const KEEP_MS = 24 * 36e5

/** The cache is code that we will run, so a directory that anyone else could write to is not used. */
const isPrivate = (directory: string): boolean => {
  const stat = lstatSync(directory)
  return stat.isDirectory() && stat.uid === process.getuid?.() && (stat.mode & 0o077) === 0
}

/** A cache that cannot be read or written only costs time. */
const optionally = <A>(body: () => A): A | undefined => {
  try {
    return body()
  } catch {
    return undefined
  }
}

const write = (file: string, content: Buffer): void => {
  const directory = dirname(file)
  // The supervisor's threads share a pid.
  const draft = `${file}.${process.pid}${Math.random()}`
  // V8 does not check what it loads, so the bytes are on disk before they get the name.
  writeFileSync(draft, content, { mode: 0o600, flush: true })
  renameSync(draft, file)
  for (const old of readdirSync(directory).map((name) => join(directory, name))) {
    if (lstatSync(old).mtimeMs < Date.now() - KEEP_MS) rmSync(old)
  }
}

/** V8 would run a stale cache for changed source of the same length, so the name holds the source's hash. */
export const openCodeCache = (hash: string, argv: ReadonlyArray<string>): CodeCache => {
  const command = argv.find((word, at) => /^[a-z][a-z-]*$/.test(word) && !/^--(city|rig)$/.test(argv[at - 1] ?? ""))
  // Not the home directory: check scripts run with HOME set to the city.
  const directory = join(tmpdir(), `gascity-ts-${process.getuid?.()}`)
  const file = join(directory, `${hash}-${process.versions.v8}-${process.arch}-${command}`)
  const stored = optionally(() => (isPrivate(directory) ? readFileSync(file) : undefined))
  const headerEnd = stored?.indexOf("\n") ?? 0
  const shapes = stored?.toString("latin1", 0, headerEnd).split(",").filter(Boolean) ?? []
  return {
    code: stored?.subarray(headerEnd + 1),
    update: (script, shape) => {
      const covered = script.cachedDataRejected ? [] : shapes
      if (command === undefined || shape[0] !== command || covered.includes(shape.join(" "))) return
      optionally(() => {
        mkdirSync(directory, { recursive: true, mode: 0o700 })
        if (!isPrivate(directory)) return
        // V8 copies code that does not start on a word boundary.
        const names = [...covered, shape.join(" "), ""].join(",")
        const header = `${names.padEnd(names.length | 7, ",")}\n`
        write(file, Buffer.concat([Buffer.from(header), script.createCachedData()]))
      })
    },
  }
}
