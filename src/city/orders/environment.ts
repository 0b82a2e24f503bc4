// What an order's command finds around it, and what must not be kept of its output.
import { basename, dirname, join } from "node:path"
import { type Environment, inherited } from "../../engine/worker/environment.ts"
import type { City } from "../config/city.ts"
import type { Order } from "./order.ts"

const SECRET = /TOKEN|PASSWORD|PASSWD|SECRET|PRIVATE[_-]?KEY|API[_-]?KEY|ACCESS[_-]?KEY|CREDENTIAL|OAUTH|AUTH_JSON/i
const RESERVED =
  /^(BEADS_(ACTOR|DIR)|(ORDER|PACK)_DIR|GC_(BEADS_PREFIX|CITY(_PATH|_ROOT|_RUNTIME_DIR)?|PACK_(DIR|NAME|STATE_DIR)|RIG(_ROOT)?|STORE_(ROOT|SCOPE|URL)))$/
/** A worker may have been started by an agent or by another order, and its commands are neither. */
const NOT_OURS = /^GC_(EVENT(_.*)?|SESSION_(ID|NAME)|ALIAS|AGENT)$/
/** Shorter values are settings such as `1`, and hiding those would garble the output. */
const SHORTEST_SECRET = 4
const REDACTED = "[redacted]"

/** Why an order cannot set this variable, in words that follow its name. */
export const variableProblem = (name: string): string | undefined => {
  if (!/^[^=\0\s][^=\0]*$/.test(name)) return "cannot be the name of an environment variable"
  return RESERVED.test(name) ? "is set by gc, and cannot be changed" : undefined
}

export const orderActor = ({ scopedName }: Order): string => `order:${scopedName}`

export const orderEnvironment = (city: City, order: Order, more: Environment): Environment => {
  const { rig, action } = order
  const [root, pack] = [rig?.path ?? city.path, dirname(dirname(order.source))]
  const runtime = join(city.path, ".gc", "runtime")
  return {
    ...Object.fromEntries(Object.entries(inherited()).filter(([name]) => !SECRET.test(name) && !NOT_OURS.test(name))),
    ...(action.kind === "exec" && action.env),
    ...more,
    BEADS_ACTOR: orderActor(order),
    BEADS_DIR: join(root, ".beads"),
    GC_BEADS_PREFIX: rig?.prefix ?? city.prefix,
    GC_CITY: city.path,
    GC_CITY_PATH: city.path,
    GC_CITY_RUNTIME_DIR: runtime,
    GC_PACK_DIR: pack,
    GC_PACK_NAME: basename(pack),
    GC_PACK_STATE_DIR: join(runtime, "packs", basename(pack)),
    GC_RIG: rig?.name ?? "",
    GC_RIG_ROOT: rig ? root : "",
    GC_STORE_ROOT: root,
    GC_STORE_SCOPE: rig ? "rig" : "city",
    ORDER_DIR: dirname(order.source),
    PACK_DIR: pack,
  }
}

/** The values of variables that are named like secrets, and the passwords in URLs. Longest first. */
export const secretsIn = (...environments: ReadonlyArray<Environment>): Array<string> =>
  environments
    .flatMap((env) => Object.entries(env))
    .flatMap(([name, value = ""]) =>
      SECRET.test(name)
        ? value.trim()
        : (/(?<=^\w+:\/\/[^:/]*:).*(?=@)|(?<=[?&]password=)[^&]*/.exec(value)?.[0] ?? []),
    )
    .filter((secret) => secret.length >= SHORTEST_SECRET)
    .sort((a, b) => b.length - a.length)

export const redact = (text: string, secrets: ReadonlyArray<string>): string =>
  secrets.reduce((rest, secret) => rest.replaceAll(secret, REDACTED), text)
