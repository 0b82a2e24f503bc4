import { resolve } from "node:path"
import { Refusal } from "../../base/errors.ts"
import { applyChanges, editToml } from "../edit/index.ts"
import { type Credential, POINTERS, readCredentials } from "./credentials.ts"

export interface NewCredential {
  readonly match: string
  readonly username: string | undefined
  readonly pointers: Readonly<Record<Credential["kind"], string | undefined>>
}

const refuse = (message: string): never => {
  throw new Refusal("invalid_argument", message)
}

/** No refusal repeats what it was given, which may be the secret itself. */
export const addCredential = (file: string, { match, username, pointers }: NewCredential): void => {
  if (!/^[\w.-]+(:\d+)?(\/[^\s@:]*)?$/.test(match)) refuse("name a host and perhaps a path, such as github.com/acme")
  const [kind, ...others] = POINTERS.filter((name) => pointers[name])
  if (!kind || others.length > 0) return refuse("give one of --helper, --token-file, --token-env and --ssh-key-file")
  const given = pointers[kind]!
  if (kind === "token_env" && (!/^[A-Za-z_]\w*$/.test(given) || /^(gh[a-z]|github_pat)_/.test(given))) {
    refuse("--token-env takes the name of a variable, not its value")
  }
  if (username && /\p{Cc}/u.test(username)) refuse("--username must be one line")
  if (readCredentials(file).some((rule) => rule.match === match)) {
    throw new Refusal("conflict", `${file} already has a credential for ${match}. Remove that first.`)
  }
  const pointer = kind.endsWith("_file") && !given.startsWith("~/") ? resolve(given) : given
  const rule = { match, ...(username && { username }), [kind]: pointer }
  applyChanges([{ ...editToml(file, (edit) => edit.append(["credential"], rule)), mode: 0o600 }])
}

export const removeCredential = (file: string, match: string): void => {
  const at = readCredentials(file).findIndex((rule) => rule.match === match)
  if (at < 0) throw new Refusal("not_found", `${file} has no credential for ${match}. See "gc import credential list".`)
  applyChanges([editToml(file, (edit) => edit.remove(["credential", at]))])
}
