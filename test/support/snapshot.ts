import { readFileSync, readdirSync } from "node:fs"
import { join, relative } from "node:path"

/** The text of every file below a directory, by its path there. */
export const snapshot = (directory: string): Record<string, string> =>
  Object.fromEntries(
    readdirSync(directory, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => join(entry.parentPath, entry.name))
      .map((file) => [relative(directory, file), readFileSync(file, "utf8")]),
  )
