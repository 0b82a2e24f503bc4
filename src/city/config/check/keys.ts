// Checks one file against the definition of its keys.
import { parseDuration } from "../../../base/duration.ts"
import { didYouMean } from "../../../base/suggest.ts"
import { type Field, type Fields, type Standing, fieldOf } from "../keys/field.ts"
import type { Section } from "../section.ts"
import type { Findings } from "./findings.ts"

interface Context {
  readonly findings: Findings
  /** Whether any unknown key is an error, and not only a near miss. */
  readonly strict: boolean
  readonly standing: Standing
}

const checkList = (section: Section, key: string, of: Field, context: Context): void => {
  if (of.kind === "table") for (const item of section.sections(key)) checkTable(item, of.fields, context)
  else if (of.kind === "list") section.textLists(key)
  else section.texts(key)
}

/** Throws at a value of the wrong type. */
const checkShape = (section: Section, key: string, field: Field, context: Context): unknown => {
  const value = section.values[key]
  switch (field.kind) {
    case "text": {
      const [text, { choices }] = [section.text(key), field]
      if (!text || !choices || choices.includes(text)) return text
      const listed = choices.map((choice) => `"${choice}"`).join(" or ")
      return section.fail(key, `must be ${listed}, not "${text}".${didYouMean(text, choices)}`)
    }
    case "duration": {
      const isValid =
        typeof value === "string" && (["", field.or].includes(value) || parseDuration(value) !== undefined)
      return (
        isValid ||
        section.fail(key, `must be a duration in quotes, such as "30s"${field.or ? `, or "${field.or}"` : ""}`)
      )
    }
    case "integer":
      return section.integer(key)! >= (field.least ?? -Infinity) || section.fail(key, `must be at least ${field.least}`)
    case "number":
      return typeof value === "number" || section.fail(key, "must be a number")
    case "boolean":
      return section.boolean(key)
    case "oneOrMore":
      return section.oneOrMore(key)
    case "list":
      return checkList(section, key, field.of, context)
    case "map": {
      const entries = section.section(key)
      return entries.keys.map((name) => checkKey(entries, name, field.of, context))
    }
    case "table":
      return checkTable(section.section(key), field.fields, context)
  }
}

const checkKey = (section: Section, key: string, field: Field, outer: Context): void => {
  const { findings } = outer
  const standing = field.standingOf?.(section.values[key]) ?? field.standing ?? outer.standing
  if (typeof standing === "object" && "refused" in standing)
    return findings.at(section, key, `is not allowed: ${standing.refused}`)
  // What has no effect is reported at its outermost key only.
  if (typeof standing === "object" && typeof outer.standing !== "object")
    findings.at(section, key, `has no effect: ${standing.noEffect}`, "warning")
  findings.attempt(() => checkShape(section, key, field, { ...outer, standing }))
}

const checkTable = (section: Section, fields: Fields, context: Context): void => {
  for (const key of section.keys) {
    const field = fieldOf(fields, key)
    if (field) {
      checkKey(section, key, field, context)
      continue
    }
    const hint = didYouMean(key, Object.keys(fields))
    context.findings.at(section, key, `is not a setting.${hint}`, hint || context.strict ? "error" : "warning")
  }
  for (const [key, { required }] of Object.entries(fields))
    if (required && (section.values[key] ?? "") === "") context.findings.at(section, key, "is required")
}

export const checkKeys = (file: Section, fields: Fields, findings: Findings, { strict = false } = {}): void =>
  checkTable(file, fields, { findings, strict, standing: "honoured" })
