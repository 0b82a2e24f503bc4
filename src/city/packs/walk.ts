// Listing what directories hold.
import { existsSync, readdirSync } from "node:fs"
import { join, sep } from "node:path"

/** The folders in a directory, less those that a leading `.` or `_` sets aside. */
export const foldersIn = (directory: string): Array<string> =>
  (existsSync(join(directory, sep)) ? readdirSync(directory) : [])
    .filter((name) => !/^[._]/.test(name) && existsSync(join(directory, name, sep)))
    .toSorted()

/** The files and links below a directory, without git's own. Links are not followed. */
export const filesBelow = (directory: string): Array<{ readonly path: string; readonly isLink: boolean }> =>
  readdirSync(directory, { withFileTypes: true }).flatMap((entry) => {
    const path = join(directory, entry.name)
    if (entry.name === ".git") return []
    return entry.isDirectory() ? filesBelow(path) : [{ path, isLink: entry.isSymbolicLink() }]
  })
