// Work that the command line would do at every start, moved to the build or put off until it is needed.
// Together these take about a fifth off the time of a command.
import * as crypto from "node:crypto"
import { existsSync, readFileSync } from "node:fs"
import { fileURLToPath } from "node:url"

/** @typedef {import("esbuild").Plugin} Plugin */

/**
 * Gives the importers that match another module in place of `name`.
 * @type {(name: string, importers: RegExp, contents: string) => Plugin}
 */
const substitute = (name, importers, contents) => ({
  name,
  setup: (build) => {
    const namespace = `substitute-${name}`
    build.onResolve({ filter: new RegExp(`^${name}$`) }, ({ path, importer }) =>
      importers.test(importer) ? { path, namespace } : undefined,
    )
    build.onLoad({ filter: /./, namespace }, () => ({ contents, resolveDir: build.initialOptions.absWorkingDir }))
  },
})

/**
 * Makes a global look absent to a module that would wake it just to see whether it is there.
 * @type {(global: string, filter: RegExp) => Plugin}
 */
const hide = (global, filter) => ({
  name: global,
  setup: (build) =>
    build.onLoad({ filter }, ({ path }) => ({
      contents: readFileSync(path, "utf8").replaceAll(`typeof ${global} `, '"undefined" '),
    })),
})

/**
 * We never call the config file parsers of `@effect/cli`, but they do not declare that they can be dropped.
 * @type {Plugin}
 */
const withoutParsers = {
  name: "without-parsers",
  setup: (build) => build.onResolve({ filter: /^(ini|toml|yaml)$/ }, () => ({ external: true, sideEffects: false })),
}

const lazyCrypto = substitute(
  "node:crypto",
  /\.ts$/,
  Object.entries(crypto)
    .filter(([name, value]) => /^[a-z]/.test(name) && typeof value === "function")
    .map(([name]) => `export const ${name} = (...args) => require("node:crypto").${name}(...args)`)
    .join("\n"),
)

// The driver for Node 20 is fifteen small scripts around an addon. The scripts are bundled, and the addon stays
// where npm built it. The version is pinned, so the two match. Being optional, it may not be here to bundle.
const driver = fileURLToPath(new URL("../node_modules/better-sqlite3/lib/index.js", import.meta.url))
const bundledDriver = [
  substitute(
    "node:module",
    /sqlite.driver\.ts$/,
    `export const createRequire = (url) => (name) =>
      name === "better-sqlite3" ? require(${JSON.stringify(driver)}) : require("node:module").createRequire(url)(name)`,
  ),
  substitute(
    "bindings",
    /better-sqlite3/,
    `module.exports = () => require("better-sqlite3/build/Release/better_sqlite3.node")`,
  ),
]

/** @type {Array<Plugin>} */
export const startUpPlugins = [
  withoutParsers,
  hide("process.stdout", /effect.dist.esm.internal.logger\.js$/),
  hide("performance", /effect.dist.esm.internal.clock\.js$/),
  lazyCrypto,
  ...(existsSync(driver) ? bundledDriver : []),
]
