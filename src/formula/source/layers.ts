// Finds formulas by name in a stack of directories, lowest priority first.
import { readdirSync, statSync } from "node:fs"
import { basename, resolve } from "node:path"
import { confined } from "../../base/fetched.ts"
import { readDocument } from "../../base/document.ts"
import { messageOf } from "../../base/errors.ts"

/** Weakest first, so that within one directory `name.toml` wins. */
const ENDINGS = [/\.formula\.json$/, /\.formula\.toml$/, /(?<!\.formula)\.toml$/]

export const nameOfFile = (file: string): string => basename(file).replace(/(\.formula)?\.(toml|json)$/, "")

export const isFile = (path: string): boolean => {
  try {
    return statSync(path).isFile()
  } catch {
    return false
  }
}

/** What is in a directory. Most packs lack some of the directories that they may have. */
export const namesIn = (directory: string, recursive = false): ReadonlyArray<string> => {
  try {
    return readdirSync(directory, { recursive, encoding: "utf8" })
  } catch {
    return []
  }
}

/** The winning file for each name. */
export const indexLayers = (layers: ReadonlyArray<string>): Map<string, string> => {
  const files = new Map<string, string>()
  for (const layer of layers) {
    const names = namesIn(layer).filter((name) => !name.startsWith("."))
    for (const ending of ENDINGS)
      for (const name of names) if (ending.test(name)) files.set(nameOfFile(name), resolve(layer, name))
  }
  return files
}

export interface FormulaListing {
  readonly name: string
  readonly source: string
  readonly description: string
  /** Why the file could not be read. */
  readonly problem?: string | undefined
}

/** Every formula in the layers, by name. */
export const listFormulas = (layers: ReadonlyArray<string>): ReadonlyArray<FormulaListing> =>
  [...indexLayers(layers)]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([name, source]) => {
      try {
        const description = (readDocument(confined(source)).value as { description?: unknown } | null)?.description
        return { name, source, description: typeof description === "string" ? description : "" }
      } catch (error) {
        return { name, source, description: "", problem: messageOf(error) }
      }
    })
