// Usage: node scripts/formula-schema.mjs [OUT]
//
// Writes the JSON Schema of the formula format, by default to schemas/formula.schema.json.
import fs from "node:fs"
import path from "node:path"
import { fileURLToPath } from "node:url"
import * as JSONSchema from "effect/JSONSchema"
import * as esbuild from "esbuild"
import * as prettier from "prettier"

const root = fileURLToPath(new URL("..", import.meta.url))
const shipped = path.join(root, "schemas/formula.schema.json")

// Node 20 cannot import TypeScript.
const { outputFiles } = await esbuild.build({
  entryPoints: [path.join(root, "src/formula/source/syntax.ts")],
  bundle: true,
  format: "esm",
  write: false,
})
const { FormulaSyntax } = await import(
  `data:text/javascript,${encodeURIComponent(outputFiles.map((file) => file.text).join(""))}`
)

// Effect gives each bare "any value" an id, and validators refuse a schema in which an id recurs.
const text = JSON.stringify(JSONSchema.make(FormulaSyntax), (key, value) => (key === "$id" ? undefined : value))
const style = await prettier.resolveConfig(shipped)
fs.writeFileSync(process.argv[2] ?? shipped, await prettier.format(text, { ...style, parser: "json" }))
