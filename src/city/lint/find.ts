// The packs that a path given to `gc lint` stands for.
import { existsSync, readdirSync, realpathSync, statSync } from "node:fs"
import { basename, dirname, join, resolve } from "node:path"
import { Refusal } from "../../base/errors.ts"

/** Every file under a directory, less hidden ones and installed modules. Links to directories are not followed. */
export const filesUnder = (directory: string): Array<string> =>
  (statSync(directory, { throwIfNoEntry: false })?.isDirectory() ? readdirSync(directory, { withFileTypes: true }) : [])
    .filter(({ name }) => !name.startsWith(".") && name !== "node_modules")
    .flatMap((entry) => (entry.isDirectory() ? filesUnder(join(directory, entry.name)) : join(directory, entry.name)))
    .sort()

/** One pack, or with `.` every pack in and below `cwd`. */
export const findPacks = (target: string, cwd: string): ReadonlyArray<string> => {
  const path = resolve(cwd, target)
  const manifest = basename(path) === "pack.toml" ? path : join(path, "pack.toml")
  const found =
    target === "." ? filesUnder(path).filter((file) => basename(file) === "pack.toml") : [manifest].filter(existsSync)
  if (found.length === 0)
    throw new Refusal(
      "not_found",
      `there is no pack.toml ${target === "." ? "in or below" : "in"} ${dirname(manifest)}`,
    )
  return found.map((file) => realpathSync(dirname(file))).sort()
}
