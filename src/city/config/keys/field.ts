// The words in which config keys are defined. Checks, `gc config show` and the JSON Schemas all come from them.

export type Standing = "honoured" | { readonly noEffect: string } | { readonly refused: string }

export type Shape =
  | { readonly kind: "text"; readonly choices?: ReadonlyArray<string> }
  | { readonly kind: "duration"; readonly or?: string }
  | { readonly kind: "integer"; readonly least?: number }
  | { readonly kind: "number" | "boolean" | "oneOrMore" }
  | { readonly kind: "list" | "map"; readonly of: Field }
  | { readonly kind: "table"; readonly fields: Fields }

export type Field = Shape & {
  readonly about?: string
  /** If absent, that of the table around it. */
  readonly standing?: Standing
  /** A standing that only some values have. */
  readonly standingOf?: (value: unknown) => Standing | undefined
  readonly required?: boolean
  /** Hidden when config is printed. */
  readonly secret?: boolean
  /** For a list of strings: each file adds to it. Lists of tables always do. */
  readonly accumulates?: boolean
}

export type Fields = Readonly<Record<string, Field>>

export const text: Field = { kind: "text" }
export const boolean: Field = { kind: "boolean" }
export const number: Field = { kind: "number" }
export const integer: Field = { kind: "integer" }
export const count: Field = { kind: "integer", least: 0 }
export const duration: Field = { kind: "duration" }
export const oneOf = (...choices: ReadonlyArray<string>): Field => ({ kind: "text", choices })
export const listOf = (of: Field): Field => ({ kind: "list", of })
export const mapOf = (of: Field): Field => ({ kind: "map", of })
export const table = (fields: Fields): Field => ({ kind: "table", fields })
export const tables = (fields: Fields): Field => listOf(table(fields))
export const texts: Field = listOf(text)
export const textMap: Field = mapOf(text)
export const secret: Field = { ...text, secret: true }
export const environment: Field = mapOf(secret)

export const required = (field: Field): Field => ({ ...field, required: true })
export const accumulated: Field = { ...texts, accumulates: true }
export const about = (description: string, field: Field): Field => ({ ...field, about: description })

/** Several keys of one shape. */
export const each = (keys: string, field: Field): Fields =>
  Object.fromEntries(keys.split(/\s+/).map((key) => [key, field]))

const standing = (fields: Fields, value: Standing): Fields =>
  Object.fromEntries(Object.entries(fields).map(([key, field]) => [key, { standing: value, ...field }]))

export const noEffect = (reason: string, fields: Fields): Fields => standing(fields, { noEffect: reason })
export const refused = (advice: string, fields: Fields): Fields => standing(fields, { refused: advice })

export const fieldOf = (fields: Fields, key: string): Field | undefined =>
  Object.hasOwn(fields, key) ? fields[key] : undefined
