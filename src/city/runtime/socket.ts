// Where a city's tmux server listens.
import { createHash } from "node:crypto"
import { lstatSync, mkdirSync, realpathSync } from "node:fs"
import { join } from "node:path"
import { Refusal } from "../../base/errors.ts"
import type { City } from "../config/city.ts"

/** macOS allows 104 bytes, and Linux 108. */
const LONGEST_SOCKET = 100

/** Makes a directory in a shared place, and refuses one that someone else could have made. */
export const privateDirectory = (path: string): string => {
  mkdirSync(path, { recursive: true, mode: 0o700 })
  const stats = lstatSync(path)
  if (stats.isDirectory() && stats.uid === process.getuid!() && !(stats.mode & 0o077)) return path
  throw new Refusal("conflict", `${path} must be a directory that only you can use.`)
}

export const socketIn = (directory: string): string => {
  mkdirSync(directory, { recursive: true, mode: 0o700 })
  const beside = join(realpathSync(directory), "tmux.sock")
  // A comma would end the path in $TMUX.
  if (Buffer.byteLength(beside) <= LONGEST_SOCKET && !beside.includes(",")) return beside
  // Not $TMPDIR, which may be as long, and differs between the processes that must find this.
  const short = privateDirectory(`/tmp/gascity-${process.getuid!()}`)
  return join(short, createHash("sha256").update(beside).digest("hex").slice(0, 24))
}

export const runtimeDirectory = ({ path }: City, name: string): string =>
  join(path, ".gc/runtimes", name.replaceAll(/[^\w-]/g, "_").slice(-200))

export const tmuxSocketOf = (city: City): string => socketIn(runtimeDirectory(city, "tmux"))
