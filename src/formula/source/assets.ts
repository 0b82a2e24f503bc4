// The files that a formula names: descriptions are read in, and check scripts are found.
import { realpathSync, statSync } from "node:fs"
import { dirname, posix, resolve, sep } from "node:path"
import { confined } from "../../base/fetched.ts"
import { readText } from "../../base/document.ts"
import { globMatcher } from "../glob.ts"
import { asGlob, seal } from "../placeholders.ts"
import { isFile, namesIn } from "./layers.ts"

const ASSETS = "../assets/"
/** A longer description stays in its file, and the bead points to it. */
const INLINE_BYTES = 4096

/** The path in its plain form, if it is one that a higher layer can override. */
export const assetPath = (path: string): string | undefined =>
  posix.normalize(path).startsWith(ASSETS) ? posix.normalize(path) : undefined

/** Where a path may lead from, weakest first. */
const basesOf = (path: string, source: string, layers: ReadonlyArray<string>): ReadonlyArray<string> => [
  dirname(realpathSync(confined(source))),
  ...(assetPath(path) ? layers : []),
]

const findFile = (path: string, bases: ReadonlyArray<string>): string | undefined => {
  const base = bases.findLast((one) => isFile(resolve(one, path)))
  return base && confined(resolve(base, path), base)
}

const pointTo = (file: string, variables: ReadonlyArray<string>): string =>
  [
    "The instructions for this step are too long to keep here. Read this file in full before you start:",
    `\n    ${seal(file)}\n`,
    "They add to your standing instructions on claiming and closing work, and do not replace them.",
    ...(variables.length > 0 ? ["\nWhere the file has a name in double braces, it stands for:\n"] : []),
    ...variables.map((name) => `- ${name}: {{${name}}}`),
  ].join("\n")

/** The description that a `description_file` gives, or `undefined` if there is no such file. */
export const readDescription = (
  path: string,
  source: string,
  layers: ReadonlyArray<string>,
  variables: ReadonlyArray<string>,
): string | undefined => {
  const file = findFile(path, basesOf(path, source, layers))
  return file && (statSync(file).size > INLINE_BYTES ? pointTo(file, variables) : readText(file))
}

/** Each asset that a check's path could name once its placeholders are filled, with the winning file. */
export const findScripts = (
  written: string,
  source: string,
  layers: ReadonlyArray<string>,
): ReadonlyArray<readonly [path: string, file: string]> => {
  const path = assetPath(written)
  if (path === undefined) return []
  const bases = basesOf(path, source, layers)
  const everyAsset = () =>
    bases.flatMap((base) => namesIn(resolve(base, ASSETS), true).map((name) => ASSETS + name.replaceAll(sep, "/")))
  const candidates = path.includes("{") ? everyAsset().filter(globMatcher(asGlob(path))) : [path]
  return candidates.flatMap((candidate) => {
    const file = findFile(candidate, bases)
    return file ? [[candidate, file] as const] : []
  })
}
