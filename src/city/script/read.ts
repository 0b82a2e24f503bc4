// Reading an agent's script. All of it is checked before any of it runs.
import { didYouMean } from "../../base/suggest.ts"
import { isKnown, placeholdersIn } from "./placeholders.ts"
import { readYaml, type Value } from "./yaml.ts"

type Texts = Readonly<Record<string, string>>

export type Deed =
  | { readonly kind: "shell" | "log" | "bd_claim"; readonly text: string }
  | { readonly kind: "exit" | "sleep_ms"; readonly number: number }
  | { readonly kind: "mail_send"; readonly fields: Texts }
  | { readonly kind: "bd_update"; readonly fields: Texts; readonly metadata: Texts }

export type ScriptAction = Deed & { readonly line: number | undefined }

export type HookState = "has_work" | "empty"

export interface AgentScript {
  readonly setup: ReadonlyArray<ScriptAction>
  readonly turns: ReadonlyArray<{ readonly hook: HookState; readonly actions: ReadonlyArray<ScriptAction> }>
}

const KINDS = ["shell", "log", "bd_claim", "bd_update", "mail_send", "sleep_ms", "exit"] as const
const MOST = { exit: 255, sleep_ms: 2 ** 31 - 1 }

const readDeed = (action: Value, when: HookState | "setup"): Deed => {
  const [name, ...others] = action.keys()
  if (name === undefined || others.length > 0) return action.fail(`must have exactly one of ${KINDS.join(", ")}`)
  const value = action.at(name)
  const kind = KINDS.find((known) => known === name) ?? value.fail(`is not an action.${didYouMean(name, KINDS)}`)
  const template = (field: Value): string => {
    for (const used of placeholdersIn(field.text())) {
      if (kind === "shell")
        field.fail(`cannot hold {${used}}, whose value would run as code. Use a GC_SCRIPT_ variable.`)
      if (!isKnown(used)) field.fail(`holds {${used}}. A bead has id, title and metadata.KEY.`)
      if (used.startsWith("bead.") && when !== "has_work")
        field.fail(`holds {${used}}, and there is no bead in "${when}"`)
    }
    return field.text()
  }
  const texts = (table: Value, keys: ReadonlyArray<string>): Texts =>
    Object.fromEntries(keys.map((key) => [key, template(table.at(key))]))
  if (when === "setup" && /^(bd|mail)_/.test(kind)) return value.fail("is for a turn, not for setup")
  switch (kind) {
    case "exit":
    case "sleep_ms": {
      const number = /^\d+$/.test(value.text()) ? Number(value.text()) : Infinity
      return number <= MOST[kind] ? { kind, number } : value.fail(`must be a whole number from 0 to ${MOST[kind]}`)
    }
    case "mail_send":
      return { kind, fields: texts(value, value.keys(["to", "subject", "body"])) }
    case "bd_update": {
      const keys = value.keys(["id", "assignee", "status", "notes", "metadata"]).filter((key) => key !== "metadata")
      return {
        kind,
        fields: texts(value, ["id", ...keys]),
        metadata: texts(value.at("metadata"), value.at("metadata").keys()),
      }
    }
    default:
      return { kind, text: template(value) }
  }
}

const readActions = (list: Value, when: HookState | "setup"): Array<ScriptAction> =>
  list.items().map((action) => ({ ...readDeed(action, when), line: action.line }))

export const readAgentScript = async (file: string): Promise<AgentScript> => {
  const script = await readYaml(file)
  script.keys(["description", "schema_version", "setup", "turns"])
  if (script.at("schema_version").text() !== "v1") script.at("schema_version").fail("must be v1")
  const readTurn = (turn: Value): AgentScript["turns"][number] => {
    turn.keys(["when", "do"])
    const when = turn.at("when")
    const hook = when.keys().length === 1 ? when.at("hook").text() : undefined
    if (hook !== "has_work" && hook !== "empty") return when.fail("must be hook: has_work, or hook: empty")
    return { hook, actions: readActions(turn.at("do"), hook) }
  }
  return { setup: readActions(script.at("setup"), "setup"), turns: script.at("turns").items().map(readTurn) }
}
