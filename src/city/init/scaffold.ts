// Adds files to a directory without replacing any, and can take back exactly what it added.
import * as fs from "node:fs"
import { dirname, join } from "node:path"

/** A text, or a file or link to copy. */
export type Content = string | { readonly copyOf: string }

/** What belongs to one machine or one repository, and so is no part of a copy. */
const LOCAL = new Set([".gc", ".git", ".beads"])

/** By their paths in `root`. `target` is left out, in case it lies inside. */
export const copiesOf = (root: string, target: string, below = ""): Array<readonly [string, Content]> =>
  fs.readdirSync(join(root, below), { withFileTypes: true }).flatMap((entry) => {
    const name = join(below, entry.name)
    if (LOCAL.has(entry.name) || join(root, name) === target) return []
    if (entry.isDirectory()) return copiesOf(root, target, name)
    return entry.isFile() || entry.isSymbolicLink() ? [[name, { copyOf: join(root, name) }] as const] : []
  })

/** A link to nothing is there too. */
export const isThere = (path: string): boolean => fs.lstatSync(path, { throwIfNoEntry: false }) !== undefined

export class Scaffold {
  readonly #made: Array<string> = []

  #makeDirectory(path: string): void {
    if (fs.existsSync(path)) return
    this.#makeDirectory(dirname(path))
    if (fs.mkdirSync(path, { recursive: true })) this.#made.push(path)
  }

  add(file: string, content: Content): void {
    this.#makeDirectory(dirname(file))
    if (typeof content === "string") fs.writeFileSync(file, content, { flag: "wx" })
    else if (fs.lstatSync(content.copyOf).isSymbolicLink()) fs.symlinkSync(fs.readlinkSync(content.copyOf), file)
    else fs.copyFileSync(content.copyOf, file, fs.constants.COPYFILE_EXCL)
    this.#made.push(file)
  }

  /** For a file that something else may be about to make. */
  expect(file: string): void {
    if (!isThere(file)) this.#made.push(file)
  }

  /** A directory stays if someone has put something in it meanwhile. */
  undo(): void {
    for (const path of this.#made.toReversed().filter(isThere)) {
      if (!fs.lstatSync(path).isDirectory()) fs.unlinkSync(path)
      else if (fs.readdirSync(path).length === 0) fs.rmdirSync(path)
    }
  }
}
