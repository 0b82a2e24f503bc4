import { accessSync, constants, statSync } from "node:fs"
import { delimiter, resolve } from "node:path"

const isProgram = (path: string): boolean => {
  try {
    accessSync(path, constants.X_OK)
    return statSync(path).isFile()
  } catch {
    return false
  }
}

/** The file that a shell in `cwd` would run for this name. */
export const findProgram = (name: string, searchPath: string | undefined, cwd: string): string | undefined =>
  (name.includes("/") ? [""] : (searchPath ?? "/usr/bin:/bin").split(delimiter))
    .map((directory) => resolve(cwd, directory, name))
    .find(isProgram)

/** One word of a shell command, whatever it holds. */
export const quoted = (word: string): string => `'${word.replaceAll("'", `'\\''`)}'`
