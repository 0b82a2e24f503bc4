// What the scripts that write schemas/ share.
import fs from "node:fs"
import path from "node:path"
import { fileURLToPath } from "node:url"
import * as esbuild from "esbuild"
import * as prettier from "prettier"

const root = fileURLToPath(new URL("..", import.meta.url))

/**
 * Node 20 cannot import TypeScript.
 * @param {string} file
 */
export const importSource = async (file) => {
  const { outputFiles } = await esbuild.build({
    entryPoints: [path.join(root, file)],
    bundle: true,
    format: "esm",
    write: false,
  })
  return import(`data:text/javascript,${encodeURIComponent(outputFiles.map(({ text }) => text).join(""))}`)
}

/** @type {(name: string, text: string, out?: string) => Promise<void>} */
export const writeSchema = async (name, text, out) => {
  const shipped = path.join(root, `schemas/${name}.schema.json`)
  const style = await prettier.resolveConfig(shipped)
  fs.writeFileSync(out ?? shipped, await prettier.format(text, { ...style, parser: "json" }))
}
