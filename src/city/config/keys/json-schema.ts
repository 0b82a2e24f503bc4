// The JSON Schema of each kind of config file, for editors.
import { AGENT } from "./agent.ts"
import { CITY, SITE } from "./city.ts"
import { type Field, type Fields, table } from "./field.ts"
import { ORDER_FILE } from "./order.ts"
import { PACK } from "./pack.ts"

const DURATION = String.raw`0|((\d+(\.\d*)?|\.\d+)(ns|us|µs|μs|ms|s|m|h|d))*`

const shapeOf = (field: Field): object => {
  switch (field.kind) {
    case "text":
      return { type: "string", enum: field.choices && [...field.choices, ""] }
    case "duration":
      return { type: "string", pattern: `^(${field.or ? `${field.or}|` : ""}${DURATION})$` }
    case "integer":
      return { type: "integer", minimum: field.least }
    case "number":
    case "boolean":
      return { type: field.kind }
    case "oneOrMore":
      return { type: ["string", "array"], items: { type: "string" } }
    case "list":
      return { type: "array", items: schemaOf(field.of) }
    case "map":
      return { type: "object", additionalProperties: schemaOf(field.of) }
    case "table": {
      const entries = Object.entries(field.fields).filter(
        ([, { standing }]) => typeof standing !== "object" || !("refused" in standing),
      )
      const required = entries.filter(([, inner]) => inner.required).map(([key]) => key)
      const properties = Object.fromEntries(entries.map(([key, inner]) => [key, schemaOf(inner)]))
      return {
        type: "object",
        required: required.length > 0 ? required : undefined,
        properties,
        additionalProperties: false,
      }
    }
  }
}

const schemaOf = (field: Field): object => {
  const { about, standing } = field
  const note = typeof standing === "object" && "noEffect" in standing ? `No effect: ${standing.noEffect}.` : undefined
  return { description: about ?? note, ...shapeOf(field) }
}

const file = (title: string, fields: Fields): object => ({
  $schema: "http://json-schema.org/draft-07/schema#",
  title,
  ...schemaOf(table(fields)),
})

/** By the start of the shipped file's name. */
export const CONFIG_SCHEMAS: Readonly<Record<string, object>> = {
  city: file("city.toml", CITY),
  pack: file("pack.toml", PACK),
  agent: file("agent.toml", AGENT),
  site: file(".gc/site.toml", SITE),
  order: file("orders/<name>.toml", ORDER_FILE),
}
