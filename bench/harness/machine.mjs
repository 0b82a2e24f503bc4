// The Node and the environment that every measured process gets.
import { spawnSync } from "node:child_process"
import { availableParallelism, cpus, loadavg } from "node:os"
import { fileURLToPath } from "node:url"

export const NODE = process.env.BENCH_NODE || process.execPath

/** Where packages go that NODE needs and that npm, run by another Node, left out. */
export const EXTRA_PACKAGES = fileURLToPath(new URL("../../node_modules/.cache/bench-packages", import.meta.url))

/** Without another city's settings, or a certificate bundle whose loading would pad `node -e 0` and flatter `gc`. */
export const ENV = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^(GC_|BEADS_|NODE_EXTRA_CA_CERTS$)/.test(name)),
  ),
  NODE_PATH: `${EXTRA_PACKAGES}/node_modules`,
}

export const nodeSucceeds = (code) => spawnSync(NODE, ["-e", code], { env: ENV }).status === 0

export const describeMachine = () => {
  const { stdout, error } = spawnSync(NODE, ["--version"], { encoding: "utf8" })
  if (error) throw new Error(`BENCH_NODE cannot be run: ${error.message}`)
  return { node: stdout.trim(), cpu: cpus()[0]?.model, cores: availableParallelism(), loadAtStart: loadavg()[0] }
}
