import { cpSync, symlinkSync } from "node:fs"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { inject } from "vitest"
import { makeDirectory } from "./city.ts"

const ROOT = fileURLToPath(new URL("../..", import.meta.url))

/** A copy of the package, with the tests' build as its dist/. */
export const copyOfPackage = (): string => {
  const { path } = makeDirectory()
  for (const name of ["package.json", "README.md", "docs", "examples"])
    cpSync(join(ROOT, name), join(path, name), { recursive: true, filter: (from) => !/\/(out|\.gc)$/.test(from) })
  symlinkSync(inject("build"), join(path, "dist"))
  symlinkSync(join(ROOT, "node_modules"), join(path, "node_modules"))
  return path
}
