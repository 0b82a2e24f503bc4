// Resolved config as JSON, under the names of Gas City's Go fields, which existing scripts read.
import type { Field } from "../../city/config/keys/field.ts"
import type { Branch, Node } from "../../city/config/resolved/tree.ts"
import { placesOf } from "./toml.ts"

const INITIALS = new Set("acp api bd cidrs cpu gc id jwks jwt mcp pr ttl url usd".split(" "))
const WORDS = new Map(Object.entries({ cidrs: "CIDRs", github: "GitHub", extmsg: "ExtMsg" }))
/** Only at the top level. */
const RENAMED = new Map(
  Object.entries({
    agent: "Agents",
    agents: "AgentsDefaults",
    named_session: "NamedSessions",
    service: "Services",
    webhook: "Webhooks",
    webhooks: "WebhookPolicy",
  }),
)
const RENAMED_LISTS = new Map(
  Object.entries({
    patches: "RigPatches",
    check: "Checks",
    rule: "Rules",
    pr_monitor: "PRMonitors",
    default_route: "DefaultRoutes",
  }),
)
/** Strings for which empty differs from unset. */
const NULLABLE = new Set(["base", "default_sling_formula"])

const pascalCase = (key: string): string =>
  key
    .split("_")
    .map(
      (word) =>
        WORDS.get(word) ?? (INITIALS.has(word) ? word.toUpperCase() : word.charAt(0).toUpperCase() + word.slice(1)),
    )
    .join("")

const unset = (key: string, field: Field): unknown => {
  if (field.kind === "table") return goJson({ kind: "branch", fields: field.fields, entries: new Map() })
  if (field.kind === "text" || field.kind === "duration") return NULLABLE.has(key) ? null : ""
  return key.startsWith("suspended") ? false : null
}

const valueOf = (node: Node, render: (branch: Branch) => object): unknown =>
  node.kind === "leaf" ? node.value : node.kind === "branch" ? render(node) : node.items.map((item) => render(item))

/** With the keys as the files spell them, and only those that are set. */
export const plainJson = ({ entries }: Branch): object =>
  Object.fromEntries([...entries].map(([key, node]) => [key, valueOf(node, plainJson)]))

/** Every key is there, set or not. Keys that the user chose keep their spelling. */
export const goJson = ({ fields, entries, address }: Branch): object => {
  if (!fields) return Object.fromEntries([...entries].map(([key, node]) => [key, valueOf(node, goJson)]))
  const named = Object.entries(fields).map(([key, field]) => {
    const renamed =
      "workspace" in fields ? RENAMED.get(key) : field.kind === "list" ? RENAMED_LISTS.get(key) : undefined
    const node = entries.get(key)
    return [renamed ?? pascalCase(key), node ? valueOf(node, goJson) : unset(key, field)] as const
  })
  return { ...(address && { QualifiedName: address }), ...Object.fromEntries(named) }
}

/** The files and lines of each value, by its dotted key. Agents and named sessions go by their address. */
export const provenanceOf = ({ entries }: Branch, prefix = ""): Array<readonly [string, ReadonlyArray<string>]> =>
  [...entries].flatMap(([key, node]) => {
    if (node.kind === "leaf") return node.origins.length > 0 ? [[`${prefix}${key}`, placesOf(node)] as const] : []
    if (node.kind === "branch") return provenanceOf(node, `${prefix}${key}.`)
    return node.items.flatMap((item, at) => provenanceOf(item, `${prefix}${key}[${item.address ?? at}].`))
  })
