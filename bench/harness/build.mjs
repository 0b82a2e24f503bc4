// Getting the code that is measured: ours by building it, the peers' by installing it.
import { execFileSync, spawnSync } from "node:child_process"
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { EXTRA_PACKAGES, NODE } from "./machine.mjs"

const BENCH = fileURLToPath(new URL("..", import.meta.url))
const ROOT = join(BENCH, "..")
/** Standard output is kept for the report. */
const stdio = ["ignore", 2, 2]

/** Into a directory of its own, so that dist/ may change during a run. */
export const buildPackage = (defer) => {
  const cache = join(ROOT, "node_modules", ".cache")
  mkdirSync(cache, { recursive: true })
  const dist = mkdtempSync(join(cache, "bench-build-"))
  defer(() => rmSync(dist, { recursive: true, force: true }))
  console.error("building")
  execFileSync(process.execPath, [join(ROOT, "scripts", "build.mjs"), dist], { stdio })
  return dist
}

const npm = (...args) => execFileSync("npm", [...args, "--no-audit", "--no-fund", "--loglevel=error"], { stdio })

/** npm skips an optional dependency that its own Node is too old for, and a newer Node needs that SQLite driver. */
export const installSkippedDrivers = () => {
  if (NODE === process.execPath) return
  const { optionalDependencies } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"))
  const missing = Object.entries(optionalDependencies)
    .filter(([name]) => ![ROOT, EXTRA_PACKAGES].some((place) => existsSync(join(place, "node_modules", name))))
    .map(([name, version]) => `${name}@${version}`)
  if (missing.length > 0) npm("install", "--prefix", EXTRA_PACKAGES, ...missing)
}

let isInstalled = false

export const installPeers = () => {
  if (isInstalled) return
  if (spawnSync("npm", ["ls", "--prefix", BENCH]).status !== 0) {
    console.error("installing the peers")
    npm("ci", "--prefix", BENCH)
  }
  isInstalled = true
}
