// `[storage] url`: a server's URL or a file's path, which may name environment variables.
import { resolve } from "node:path"
import type { City } from "../config/city.ts"
import type { Section } from "../config/section.ts"

const VARIABLE = /\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})/g

/** What only looks like a URL counts too: as a file's name, it would give away its password. */
const isUrl = (text: string): boolean => /^[^\w./]*[a-z][\w+.-]+:|:\/\//i.test(text)

/** The passwords in a URL, as they are written. */
const passwordsIn = (text: string): Array<string> =>
  [/:\/\/[^:/]*:(.*)@/s, /[?&]password=([^&]*)/].flatMap((pattern) => pattern.exec(text)?.[1] ?? [])

export const hasLiteralPassword = (text: string): boolean =>
  passwordsIn(text).some((password) => password.replaceAll(VARIABLE, "") !== "")

/** `fail` is given words that follow the name of the key or flag. */
export const expandVariables = (text: string, env: NodeJS.ProcessEnv, fail: (complaint: string) => never): string =>
  text.replaceAll(VARIABLE, (written, bare: string | undefined, braced: string | undefined) => {
    const name = (bare ?? braced)!
    if (env[name]) return env[name]
    // It may be no variable at all, but the end of a secret.
    return passwordsIn(text).some((password) => password !== written && password.includes(written))
      ? fail('has a "$" in its password that names no variable that is set. If it is part of the password, write %24')
      : fail(`uses the environment variable ${name}, which is not set`)
  })

/** A URL as it is, or an absolute path. */
export const locateStore = (text: string, directory: string): string => (isUrl(text) ? text : resolve(directory, text))

/** The `[storage]` table whose `url` counts: the last that has one, or else that of `city.toml`. */
export const storageSection = ({ files }: City): Section => {
  const sections = files.map((file) => file.section("storage"))
  return sections.findLast((section) => section.text("url") !== undefined) ?? sections[0]!
}

export const configuredStore = (city: City, env: NodeJS.ProcessEnv): string | undefined => {
  const section = storageSection(city)
  const text = section.text("url")
  if (text === undefined) return undefined
  const fail = (complaint: string): never => section.fail("url", complaint)
  const expanded = expandVariables(text || fail("is empty"), env, fail)
  return isUrl(expanded) ? expanded : section.resolvePath(expanded)
}
