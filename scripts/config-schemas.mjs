// Usage: node scripts/config-schemas.mjs
//
// Writes the JSON Schemas of the config files to schemas/.
import { importSource, writeSchema } from "./schema-files.mjs"

const { CONFIG_SCHEMAS } = await importSource("src/city/config/keys/json-schema.ts")
for (const [name, schema] of Object.entries(CONFIG_SCHEMAS)) await writeSchema(name, JSON.stringify(schema))
