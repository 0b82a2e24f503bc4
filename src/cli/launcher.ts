#!/usr/bin/env node
// Compiling the bundle costs more than most commands do, so this runs it with V8's code from earlier runs.
import { readFileSync } from "node:fs"
import { createRequire } from "node:module"
import { join } from "node:path"
import { pathToFileURL } from "node:url"
import { Script } from "node:vm"
import { openCodeCache } from "./code-cache.ts"
import type * as Main from "./main.ts"

type Bundle = (module: { exports?: typeof Main }, require: (name: string) => unknown, url: string) => void

const argv = process.argv.slice(2)
const filename = join(__dirname, "lib", "cli.cjs")
const source = readFileSync(filename, "latin1")
const cache = openCodeCache(source.slice("//".length, source.indexOf("\n")), argv)
const script = new Script(source, { filename, cachedData: cache.code })

// The same flags can lead to different code, as when an agent has a default formula. What gets loaded tells.
const loaded = new Set<string>()
const load = createRequire(filename)
const recordingLoad = (name: string): unknown => (loaded.add(name), load(name))

const bundle: { exports?: typeof Main } = {}
const evaluate: Bundle = script.runInThisContext()
evaluate(bundle, recordingLoad, pathToFileURL(filename).href)

void bundle.exports?.main(argv).then(({ exitCode, shape }) => {
  cache.update(script, [...shape, ...loaded])
  // Output is written synchronously and finalizers have run, so nothing is left to wait for.
  process.exit(exitCode)
})
