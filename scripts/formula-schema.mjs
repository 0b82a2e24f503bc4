// Usage: node scripts/formula-schema.mjs [OUT]
//
// Writes the JSON Schema of the formula format, by default to schemas/formula.schema.json.
import * as JSONSchema from "effect/JSONSchema"
import { importSource, writeSchema } from "./schema-files.mjs"

const { FormulaSyntax } = await importSource("src/formula/source/syntax.ts")

// Effect gives each bare "any value" an id, and validators refuse a schema in which an id recurs.
const text = JSON.stringify(JSONSchema.make(FormulaSyntax), (key, value) => (key === "$id" ? undefined : value))
await writeSchema("formula", text, process.argv[2])
