// Rules that say where the secret for a host is kept. The files hold no secret themselves.
import { statSync } from "node:fs"
import { join, resolve } from "node:path"
import { Refusal } from "../../base/errors.ts"
import { Section } from "../config/section.ts"
import { gcHome } from "../home.ts"

export const POINTERS = ["helper", "token_file", "token_env", "ssh_key_file"] as const
export const DEFAULT_USERNAME = "x-access-token"

export interface Credential {
  /** A host, with or without the start of a path. */
  readonly match: string
  readonly username: string | undefined
  readonly kind: (typeof POINTERS)[number]
  /** The command, file or variable. */
  readonly pointer: string
  /** The file or variable that the rule comes from. */
  readonly origin: string
}

/** The city's, or without a city the user's. */
export const credentialsFile = (cityPath: string | undefined): string =>
  join(cityPath === undefined ? gcHome(process.env) : join(cityPath, ".gc"), "credentials.toml")

const readRule = (table: Section): Credential => {
  const literal = table.keys.find((key) => ["token", "password", "secret"].includes(key))
  if (literal) table.fail(literal, `may not be written here. Point to it with ${POINTERS.join(", ")}.`)
  const [kind, ...others] = POINTERS.filter((key) => table.text(key))
  const match = table.requiredText("match")
  if (!kind || others.length > 0) return table.fail("match", `needs exactly one of ${POINTERS.join(", ")}`)
  return { match, username: table.text("username"), kind, pointer: table.requiredText(kind), origin: table.file }
}

export const readCredentials = (file: string): Array<Credential> => {
  const { mode = 0, uid } = statSync(file, { throwIfNoEntry: false }) ?? {}
  // A secret that root mounts into a container is readable by the group.
  if (process.platform !== "win32" && mode & (uid === 0 ? 0o037 : 0o077)) {
    throw new Refusal("invalid_argument", `other users can read or change ${file}. Run chmod 600 on it.`)
  }
  return Section.readOptional(file).sections("credential").map(readRule)
}

const ambientToken = (): Array<Credential> => {
  const pointer = ["GH_TOKEN", "GITHUB_TOKEN"].find((name) => process.env[name]?.trim())
  if (!pointer || process.env["GC_GIT_CREDENTIAL_COMMAND"]) return []
  return [{ match: "github.com", username: undefined, kind: "token_env", pointer, origin: `$${pointer}` }]
}

/** In the order in which their origins are tried. */
export const allCredentials = (cityPath: string | undefined): Array<Credential> => {
  const named = process.env["GC_GIT_CREDENTIALS_FILE"]?.trim()
  const files = named ? [resolve(named)] : [...new Set([cityPath, undefined].map(credentialsFile))]
  return [...files.flatMap(readCredentials), ...ambientToken()]
}

/** `host/owner/repo/`, whichever way it was spelled. */
const scopeOf = (address: string): string =>
  `${address
    .toLowerCase()
    .replace(/^[^/@]*@([^/:]+):\/?/, (_, host: string) => `${host}/`)
    .replace(/^[a-z]+:\/\/([^/@]*@)?/, "")
    .replace(/^([^/]*):\d+(?=\/|$)/, "$1")
    .replace(/(\.git)?(\/\*?)?$/, "")}/`

const suits = ({ kind, origin }: Credential, url: string): boolean => {
  if (kind === "ssh_key_file") return url.startsWith("ssh://") || !url.includes("://")
  // A token that nobody registered for this host is never sent in the clear.
  return url.startsWith("https://") || (url.startsWith("http://") && !origin.startsWith("$"))
}

/** The longest match in the first origin that has one. */
export const credentialFor = (rules: ReadonlyArray<Credential>, url: string): Credential | undefined => {
  const matches = rules.filter((rule) => suits(rule, url) && scopeOf(url).startsWith(scopeOf(rule.match)))
  return matches
    .filter(({ origin }) => origin === matches[0]!.origin)
    .toSorted((a, b) => scopeOf(b.match).length - scopeOf(a.match).length)[0]
}
