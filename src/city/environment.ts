// What the commands that a city runs find around them: its `[workspace.env]`, the way to its store, and no secret that
// merely happened to be in the environment.
import { join } from "node:path"
import { isGcError } from "../base/errors.ts"
import { isSecretName, passwordsIn, secretsIn } from "../base/secrets.ts"
import { withTools } from "../engine/tools.ts"
import { type Environment, inherited, type Variables } from "../engine/worker/environment.ts"
import { type City, type Place, readCity } from "./config/city.ts"
import { storageSection } from "./storage/setting.ts"

/** The process that serves a city. */
export interface Host {
  readonly env: Environment
  /** A path or a URL. Absent if `env` leads to the store. */
  readonly store?: string | undefined
}

/** A `gc` command, which has put the store in its own environment if that was not the default one. */
export const THIS_PROCESS: Host = { env: process.env }

/** A worker may have been started by an agent or by an order, and its commands are neither. */
const NOT_OURS = /^GC_(EVENT(_.*)?|SESSION_(ID|NAME)|RUNTIME_EPOCH|TRIGGER_BEAD_ID|ALIAS|AGENT|TEMPLATE|RIG(_ROOT)?)$/

const without = (env: Environment, isOut: (name: string, value: string) => boolean): Environment =>
  Object.fromEntries(Object.entries(env).filter(([name, value = ""]) => !isOut(name, value)))

/** Without these, a command could reach neither the store nor the network. */
const isWayOut = (city: City, name: string): boolean =>
  /^(GC_STORE_URL|\w+_PROXY)$/i.test(name) || (storageSection(city).text("url") ?? "").split(/\W+/).includes(name)

export const withoutSecrets = (city: City, env: Environment): Environment =>
  without(env, (name, value) => isSecretName(name) || (passwordsIn(value).length > 0 && !isWayOut(city, name)))

/** An `env` table with its `$NAME`s filled in. As in a shell, one that is not set is empty. What comes out empty is taken away. */
export const expanded = (table: Readonly<Record<string, string>>, env: Environment): Environment =>
  Object.fromEntries(
    Object.entries(table).map(([name, text]) => [
      name,
      text.replaceAll(
        /\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})/g,
        (_, bare?: string, braced?: string) => env[(bare ?? braced)!] ?? "",
      ) || undefined,
    ]),
  )

const variablesOf = (city: City, { env, store }: Host): Variables => {
  const way = store === undefined ? {} : { GC_STORE_URL: store }
  const configured = expanded(city.workspace.table("env"), env)
  return {
    ambient: {
      ...withoutSecrets(
        city,
        without(env, (name) => NOT_OURS.test(name)),
      ),
      ...way,
    },
    configured: { ...configured, ...way },
    secrets: secretsIn(env, configured, way),
  }
}

/** For a queue worker. It reads the config for each command, and keeps to the last good one while that is broken. */
export const cityVariables = (city: City, host: Host = THIS_PROCESS): (() => Variables) => {
  let latest: Variables | undefined
  return () => {
    try {
      latest = variablesOf(readCity(city.path), host)
    } catch (error) {
      if (!isGcError(error)) throw error
      latest ??= variablesOf(city, host)
    }
    // Whoever starts a worker by hand chooses its environment, for its `exec` steps to use.
    return host === THIS_PROCESS ? { ...latest, ambient: host.env } : latest
  }
}

/** For a shell command from the config, such as an order's. `more` cannot change where it is. */
export const shellEnvironment = ({ city, rig }: Place, host: Host, more: Environment): Environment => {
  const { ambient, configured } = variablesOf(city, host)
  const root = rig?.path ?? city.path
  return withTools({
    ...inherited(ambient),
    ...configured,
    ...more,
    ...(host.store !== undefined && { GC_STORE_URL: host.store }),
    BEADS_DIR: join(root, ".beads"),
    GC_BEADS_PREFIX: rig?.prefix ?? city.prefix,
    GC_CITY: city.path,
    GC_CITY_PATH: city.path,
    GC_CITY_RUNTIME_DIR: join(city.path, ".gc", "runtime"),
    GC_RIG: rig?.name ?? "",
    GC_RIG_ROOT: rig ? root : "",
    GC_STORE_ROOT: root,
    GC_STORE_SCOPE: rig ? "rig" : "city",
  })
}
