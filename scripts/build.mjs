// Usage: node scripts/build.mjs [OUT] [--cli-only]
//
//   OUT/gc.js          the launcher, in CommonJS because Node starts that faster than a module
//   OUT/lib/cli.cjs    the command line and its dependencies, in one script that V8 can cache
//   OUT/lib/*.js       the library's entry points, as modules
//   OUT/lib/gascity-tools/   `gc`, `bd` and `gt`, for the PATH of the processes that we start
//   OUT/lib/types/     their declarations
//
// OUT defaults to dist, and must be below the package, where node_modules and packs/ are found.
import { execFileSync } from "node:child_process"
import { createHash } from "node:crypto"
import fs from "node:fs"
import path from "node:path"
import { fileURLToPath } from "node:url"
import { parseArgs } from "node:util"
import * as esbuild from "esbuild"
import { startUpPlugins } from "./start-up.mjs"

const root = fileURLToPath(new URL("..", import.meta.url))
/** @type {{ version: string, optionalDependencies: Record<string, string> }} */
const manifest = JSON.parse(fs.readFileSync(path.join(root, "package.json"), "utf8"))
const { values, positionals } = parseArgs({ allowPositionals: true, options: { "cli-only": { type: "boolean" } } })
const out = path.resolve(positionals[0] ?? path.join(root, "dist"))

/** @satisfies {esbuild.BuildOptions} */
const common = { absWorkingDir: root, bundle: true, platform: "node", target: "node20", logLevel: "warning" }

/** The commit that is being built, for `gc version`. A source archive has none. */
const commit = () => {
  try {
    return execFileSync("git", ["log", "-1", "--format=%h %cI"], { cwd: root, encoding: "utf8", stdio: "pipe" }).trim()
  } catch {
    return "unknown unknown"
  }
}

/** @param {string} stage */
const buildCli = async (stage) => {
  const { outputFiles } = await esbuild.build({
    ...common,
    entryPoints: ["src/cli/main.ts"],
    format: "cjs",
    minify: true,
    legalComments: "eof",
    write: false,
    mainFields: ["module", "main"],
    // Drivers are loaded only for a store or runtime that needs one, and would double what V8 must read for every command.
    external: [
      ...Object.keys(manifest.optionalDependencies),
      "pg",
      "mysql2",
      "graphile-worker",
      "@agentclientprotocol/sdk",
      "yaml",
    ],
    // A cached script cannot call import(), and gets its own URL as an argument from the launcher.
    supported: { "dynamic-import": false },
    define: { "import.meta.url": "__moduleUrl", BUILD: JSON.stringify(`${manifest.version} ${commit()}`) },
    plugins: startUpPlugins,
  })
  // One wide character, in a regular expression say, would double the size of the source in memory.
  const code = outputFiles
    .map((file) => file.text)
    .join("")
    .replaceAll(/[\u0080-\uffff]/g, (wide) => `\\u${wide.charCodeAt(0).toString(16).padStart(4, "0")}`)
  const hash = createHash("sha256").update(code).digest("hex").slice(0, 16)
  fs.writeFileSync(path.join(stage, "lib/cli.cjs"), `//${hash}\n(function(module,require,__moduleUrl){${code}\n})`)
  await esbuild.build({ ...common, entryPoints: ["src/cli/launcher.ts"], format: "cjs", outfile: `${stage}/gc.js` })
  fs.chmodSync(path.join(stage, "gc.js"), 0o755)
}

/**
 * They use no program but the shell, since PATH may be cut down. `src/engine/tools.ts` tells how they find Node.
 * @param {string} stage
 */
const buildTools = (stage) => {
  const directory = path.join(stage, "lib/gascity-tools")
  fs.mkdirSync(directory)
  for (const [name, words] of Object.entries({ gc: '"$@"', bd: 'bd "$@"', gt: 'gt "$@"' })) {
    const lines = [
      "#!/bin/sh",
      "case $PATH in *.gascity-node*) node=${PATH%.gascity-node*}; node=${node##*:} ;; *) node=node ;; esac",
      ...(name === "bd" ? ["case $* in --version | -V) set -- version ;; esac"] : []),
      `exec "$node" "\${0%/*}/../../gc.js" ${words}`,
    ]
    fs.writeFileSync(path.join(directory, name), `${lines.join("\n")}\n`, { mode: 0o755 })
  }
}

/** @param {string} stage */
const buildLibrary = async (stage) => {
  await esbuild.build({
    ...common,
    // All in one directory, since shared code finds the tools and packs from where it is.
    entryPoints: {
      index: "src/index.ts",
      effect: "src/effect.ts",
      testing: "src/testing.ts",
      city: "src/city/index.ts",
    },
    format: "esm",
    splitting: true,
    packages: "external",
    outdir: path.join(stage, "lib"),
  })
  const tsc = path.join(root, "node_modules/typescript/bin/tsc")
  const args = ["-p", "tsconfig.build.json", "--outDir", path.join(stage, "lib/types")]
  execFileSync(process.execPath, [tsc, ...args], { cwd: root, stdio: ["ignore", 2, 2] })
}

/** @param {string} directory */
const filesBelow = (directory) =>
  fs
    .readdirSync(directory, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => path.relative(directory, path.join(entry.parentPath, entry.name)))

/**
 * Renames each file into place, so that a running `gc` or another build never meets half of one.
 * @param {string} stage
 * @param {number} started
 */
const publish = (stage, started) => {
  for (const file of filesBelow(stage)) {
    fs.mkdirSync(path.dirname(path.join(out, file)), { recursive: true })
    fs.renameSync(path.join(stage, file), path.join(out, file))
  }
  if (values["cli-only"]) return
  for (const file of filesBelow(path.join(out, "lib")).map((name) => path.join(out, "lib", name))) {
    const written = fs.statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? started
    if (written < started) fs.rmSync(file, { force: true })
  }
}

fs.mkdirSync(path.dirname(out), { recursive: true })
const stage = fs.mkdtempSync(`${out}.stage-`)
try {
  const started = fs.statSync(stage).mtimeMs
  fs.mkdirSync(path.join(stage, "lib"))
  fs.writeFileSync(path.join(stage, "package.json"), '{ "type": "commonjs" }\n')
  fs.writeFileSync(path.join(stage, "lib/package.json"), '{ "type": "module" }\n')
  await buildCli(stage)
  buildTools(stage)
  if (!values["cli-only"]) await buildLibrary(stage)
  publish(stage, started)
} finally {
  fs.rmSync(stage, { recursive: true, force: true })
}
