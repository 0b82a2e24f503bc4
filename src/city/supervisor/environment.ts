// Which variables the supervisor and each city get. They travel over a pipe or the private socket, and are never stored.
import { existsSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { parseEnv } from "node:util"
import { secretsIn } from "../../base/secrets.ts"
import { gcHome } from "../home.ts"

export type Variables = Readonly<Record<string, string>>

/** What says who is calling, and from which city, session, step, order or terminal. */
const CALLERS = new RegExp(
  `^(${[
    "GC_(CITY|RIG|STORE|PACK|EVENT|TRIGGER|RUNTIME|BEAD|BEADS|SUPERVISOR)(_.*)?",
    "GC_(SESSION|VAR)_.*",
    "GC_(AGENT|ALIAS|TEMPLATE|PROVIDER|DIR|BIN|BRANCH|PROCESS_TAG|INSTANCE_TOKEN|CONTINUATION_EPOCH)",
    "GC_(RUN_ID|WISP_ID|ATTEMPT|ITERATION|MAX_ITERATIONS|IDEMPOTENCY_KEY|FEEDBACK|OUTPUTS|(WORK|MOLECULE|ARTIFACT)_DIR)",
    "BEADS_(ACTOR|DIR|HOLDER_TOKEN)|GT_ROOT|(ORDER|PACK)_DIR|TMUX(_PANE)?|(OLD)?PWD|_",
  ].join("|")})$`,
)

/** What describes the user and the machine, and so suits any city. */
const BASIC =
  /^(HOME|PATH|USER|LOGNAME|SHELL|TMPDIR|TERM|TZ|LANG|LC_\w+|XDG_\w+|SSH_AUTH_SOCK|NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR))$/

const where = (env: NodeJS.ProcessEnv, keeps: (name: string) => boolean): Variables =>
  Object.fromEntries(
    Object.entries(env).flatMap(([name, value]) => (value !== undefined && keeps(name) ? [[name, value]] : [])),
  )

export const withoutCaller = (env: NodeJS.ProcessEnv): Variables => where(env, (name) => !CALLERS.test(name))

export const basicsOf = (env: NodeJS.ProcessEnv): Variables => where(env, (name) => BASIC.test(name))

/** `secrets.env`, which only the user writes, fills in what a service manager or a bare shell leaves out. */
export const withSecretsFile = (home: string, env: Variables): Variables => {
  const file = join(home, "secrets.env")
  const text = existsSync(file) ? readFileSync(file, "utf8").replace(/^\uFEFF/, "") : ""
  return { ...withoutCaller(parseEnv(text)), ...env, GC_HOME: home }
}

/** What a city would have if this command started it. */
export const asServed = (env: NodeJS.ProcessEnv): Variables =>
  withSecretsFile(
    gcHome(env),
    where(env, () => true),
  )

/** What a command hides when it shows what a city's programs have printed. Longest first. */
export const knownSecrets = (env: NodeJS.ProcessEnv, ...more: ReadonlyArray<NodeJS.ProcessEnv>): Array<string> =>
  secretsIn(env, withSecretsFile(gcHome(env), {}), ...more)

/**
 * What a city gets from the command that starts it. Nothing from an agent, order or step, whose variables hold its
 * own city's secrets.
 */
export const offeredBy = (env: NodeJS.ProcessEnv): Variables | undefined =>
  env["GC_CITY"] && (env["GC_SESSION_ID"] || env["GC_PROCESS_TAG"]) ? undefined : withoutCaller(env)
