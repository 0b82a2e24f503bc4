// What a fetched repository names is read only if it really lies in that repository.
import { existsSync, realpathSync } from "node:fs"
import { join, relative, sep } from "node:path"
import { InvalidInput } from "./errors.ts"

/** The shared cache names a checkout by a SHA-256, wherever a link has moved it. Upstream kept some in the city. */
const CHECKOUT = /[/\\](?:[0-9a-f]{64}|\.gc[/\\]cache[/\\]packs[/\\][^/\\]+)(?=[/\\]|$)/g

/** The top of the fetched repository that a path is in. */
export const checkoutOf = (path: string): string | undefined =>
  [...path.matchAll(CHECKOUT)]
    .map((match) => path.slice(0, match.index + match[0].length))
    .find((root) => existsSync(join(root, ".git")))

/** Returns `file`, unless `from` is in a fetched repository and the file, with links followed, is not one of its files. */
export const confined = (file: string, from: string = file): string => {
  const root = checkoutOf(from)
  if (root === undefined || !existsSync(file)) return file
  const names = relative(realpathSync.native(root), realpathSync.native(file)).split(sep)
  if (!names.some((name) => name === ".." || name.toLowerCase() === ".git")) return file
  const message = `${from === file ? "it" : `the path ${file}`} leads out of the pack's repository`
  throw new InvalidInput([{ severity: "error", file: from, message }])
}
