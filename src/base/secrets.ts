// Recognising secrets in variables, and hiding them in text.
import { unescape } from "node:querystring"

const SECRET_WORD =
  /TOKEN|PASSWORD|PASSWD|PASSPHRASE|SECRET|PRIVATE[_-]?KEY|API[_-]?KEY|ACCESS[_-]?KEY|CREDENTIAL|OAUTH|AUTH_JSON/i
/** These are also parts of harmless names, such as `GIT_ASKPASS` and `OLDPWD`. */
const SECRET_PART = /(^|[_-])((DB|PG|SSH)?PASS|DBPWD)($|[_-])|[_-]PWD($|[_-])/i
const IN_URL = /:\/\/[^\s:/]*:(?!\d+[/,])((?:(?!:\/\/)\S)+)@/g
/** As in a query, and in libpq's and ODBC's connection strings. */
const IN_SETTING =
  /(?:^|[\s;?&])(?:\w*password|passwd|pwd)\s*=\s*(?:'((?:\\.|[^'\\])*)'|"([^"]*)"|\{([^}]*)\}|([^\s;&]+))/gi
/** Shorter values are settings such as `1`, and hiding those would garble the output. */
const SHORTEST_SECRET = 4
export const REDACTED = "[redacted]"

export const isSecretName = (name: string): boolean => SECRET_WORD.test(name) || SECRET_PART.test(name)

/** The passwords of the URLs and connection strings in a value. */
export const passwordsIn = (value: string): Array<string> =>
  [IN_URL, IN_SETTING]
    .flatMap((pattern) => [...value.matchAll(pattern)].map((match) => match.slice(1).join("")))
    .filter(Boolean)

/** The values of variables that are named like secrets, and the passwords in any. Longest first. */
export const secretsIn = (...environments: ReadonlyArray<Readonly<NodeJS.ProcessEnv>>): Array<string> =>
  environments
    .flatMap((env) => Object.entries(env))
    .flatMap(([name, value = ""]) => [
      ...(isSecretName(name) ? [value.trim()] : []),
      ...passwordsIn(value).flatMap((password) => [...new Set([password, unescape(password)])]),
    ])
    .filter((secret) => secret.length >= SHORTEST_SECRET && !/^(true|false)$/i.test(secret))
    .sort((a, b) => b.length - a.length)

export const redact = (text: string, secrets: ReadonlyArray<string>): string =>
  secrets.reduce((rest, secret) => rest.replaceAll(secret, REDACTED), text)

/** For the end of a stream. One that was cut may start in the middle of a secret, which would not be recognised. */
export const redactTail = (text: string, secrets: ReadonlyArray<string>, keptBytes: number): string =>
  redact(text, secrets).slice(Buffer.byteLength(text) < keptBytes ? 0 : secrets[0]?.length)

/** A password such as `postgres` is also a word, which data may hold for other reasons. */
const SHORTEST_IN_DATA = 12

/** For what a program will read, such as JSON. It hides only secrets that could not be there by chance. */
export const redactData = (text: string, secrets: ReadonlyArray<string>): string =>
  redact(
    text,
    secrets.flatMap((secret) =>
      secret.length < SHORTEST_IN_DATA ? [] : [JSON.stringify(secret).slice(1, -1), secret],
    ),
  )
