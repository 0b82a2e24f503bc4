// Scripts call bare `gc` and `bd`. Installing a `bd` would hide the user's own, so the build keeps launchers for both, and for `gt`,
// in a directory that only the processes that we start have on their PATH.
import { existsSync } from "node:fs"
import { delimiter, dirname, join } from "node:path"
import { fileURLToPath } from "node:url"

const SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"

/**
 * The launchers must use our Node, which the SQLite driver was built for, and the script its own. So ours is named in
 * an entry of PATH that ends with this, and is no directory. `scripts/build.mjs` writes the line that reads it.
 */
const NODE_MARK = ".gascity-node"

/** An application that has bundled us has no launchers, and in CommonJS no URL either. */
const findTools = (url: string | undefined): string | undefined => {
  if (!url?.startsWith("file:")) return undefined
  const directory = join(dirname(fileURLToPath(url)), "gascity-tools")
  return existsSync(directory) && !directory.includes(delimiter) ? directory : undefined
}

/** A value for PATH that finds our `gc` and `bd` first, and all else as `path` does. */
export const toolPath = (path: string | undefined): string => {
  const [tools, given] = [findTools(import.meta.url), path ?? SYSTEM_PATH]
  if (tools === undefined) return given
  const others = given === "" ? [] : given.split(delimiter).filter((dir) => dir !== tools && !dir.endsWith(NODE_MARK))
  return [tools, ...others, process.execPath + NODE_MARK].join(delimiter)
}

/** The same environment, with our tools on its PATH. */
export const withTools = <E extends Readonly<Record<string, string | undefined>>>(env: E): E & { PATH: string } => ({
  ...env,
  PATH: toolPath(env["PATH"]),
})
