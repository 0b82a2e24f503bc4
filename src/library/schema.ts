import type { StandardSchemaV1 } from "@standard-schema/spec"
import { andThen, type Awaitable } from "../base/awaitable.ts"
import { Refusal } from "../base/errors.ts"

/** What the schema makes of the value, or a refusal that names each problem. Without a schema, the value itself. */
export const validate = (what: string, schema: StandardSchemaV1 | undefined, value: unknown): Awaitable<unknown> =>
  schema === undefined
    ? value
    : andThen(schema["~standard"].validate(value), (result) => {
        if (!result.issues) return result.value
        const problems = result.issues.map(({ path = [], message }) => {
          const where = path.map((part) => String(typeof part === "object" ? part.key : part)).join(".")
          return where ? `${where}: ${message}` : message
        })
        throw new Refusal("invalid_argument", `${what} is not valid. ${problems.join("; ")}`)
      })
