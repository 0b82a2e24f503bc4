import { readFileSync } from "node:fs"
import { Ajv2020 } from "ajv/dist/2020.js"
import { sharedPath } from "./shared.ts"

/** How `value` breaks upstream's JSON Schema for a command (`convoy/create`) or for `failure`. */
export const breaches = (name: string, value: unknown): ReadonlyArray<string> => {
  const file = name === "failure" ? "failure.schema.json" : `${name}/result.schema.json`
  const schema: object = JSON.parse(readFileSync(sharedPath(`conformance/json-schemas/${file}`), "utf8"))
  const formats = { "date-time": /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z$/ }
  const validate = new Ajv2020({ strict: false, allErrors: true, formats }).compile(schema)
  return validate(value) ? [] : (validate.errors ?? []).map((error) => JSON.stringify(error))
}
