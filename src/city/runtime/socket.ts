// Where a city's tmux server listens.
import { createHash } from "node:crypto"
import { existsSync, lstatSync, mkdirSync, readlinkSync, realpathSync, rmSync, symlinkSync } from "node:fs"
import { dirname, join } from "node:path"
import { Refusal } from "../../base/errors.ts"
import type { City } from "../config/city.ts"

/** macOS allows 104 bytes, and Linux 108. */
const LONGEST_SOCKET = 100

/** Makes a directory in a shared place, and refuses one that someone else could have made. */
const privateDirectory = (path: string): string => {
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

const targetOf = (link: string): string | undefined =>
  lstatSync(link, { throwIfNoEntry: false })?.isSymbolicLink() ? readlinkSync(link) : undefined

/** Throws if the name is another server's. */
export const linkSocket = (socket: string, link: string): void => {
  privateDirectory(dirname(link))
  if (targetOf(link) === socket) return
  if (existsSync(link))
    throw new Refusal("conflict", `${link} is another tmux server's. If that has ended, delete the file.`)
  rmSync(link, { force: true })
  symlinkSync(socket, link)
}

export const unlinkSocket = (socket: string, link: string): void => {
  if (targetOf(link) === socket) rmSync(link)
}

export const runtimeDirectory = ({ path }: City, name: string): string =>
  join(path, ".gc/runtimes", name.replaceAll(/[^\w-]/g, "_").slice(-200))

export const tmuxSocketOf = (city: City): string => socketIn(runtimeDirectory(city, "tmux"))
