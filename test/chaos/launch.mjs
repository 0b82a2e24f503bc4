// Node 20 cannot run TypeScript, so this bundles main.ts and its worker, below the package, and runs them.
import { mkdirSync, mkdtempSync, rmSync } from "node:fs"
import { join } from "node:path"
import { fileURLToPath, pathToFileURL } from "node:url"
import { build } from "esbuild"

const cache = fileURLToPath(new URL("../../node_modules/.cache", import.meta.url))
mkdirSync(cache, { recursive: true })
const outdir = mkdtempSync(join(cache, "chaos-"))
process.on("exit", () => rmSync(outdir, { recursive: true, force: true }))

await build({
  entryPoints: [
    fileURLToPath(new URL("./main.ts", import.meta.url)),
    fileURLToPath(new URL("./worker.ts", import.meta.url)),
  ],
  outdir,
  outExtension: { ".js": ".mjs" },
  bundle: true,
  platform: "node",
  format: "esm",
  packages: "external",
})
await import(pathToFileURL(join(outdir, "main.mjs")).href)
