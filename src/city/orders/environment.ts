// What an order's command finds around it.
import { basename, dirname, join } from "node:path"
import { withTools } from "../../engine/tools.ts"
import { type Environment, inherited } from "../../engine/worker/environment.ts"
import type { City } from "../config/city.ts"
import { storageSection } from "../storage/setting.ts"
import { actorOf } from "./chain.ts"
import type { Order } from "./order.ts"
import { isSecretName, passwordsIn } from "./secrets.ts"

const RESERVED =
  /^(BEADS_(ACTOR|DIR)|(ORDER|PACK)_DIR|GC_(BEADS_PREFIX|CITY(_PATH|_ROOT|_RUNTIME_DIR)?|PACK_(DIR|NAME|STATE_DIR)|RIG(_ROOT)?|STORE_(ROOT|SCOPE|URL)))$/
/** A worker may have been started by an agent or by another order, and its commands are neither. */
const NOT_OURS = /^GC_(EVENT(_.*)?|SESSION_(ID|NAME)|ALIAS|AGENT)$/

/** Why an order cannot set this variable, in words that follow its name. */
export const variableProblem = (name: string): string | undefined => {
  if (!/^[^=\0\s][^=\0]*$/.test(name)) return "cannot be the name of an environment variable"
  return RESERVED.test(name) ? "is set by gc, and cannot be changed" : undefined
}

/** Without these, a command could reach neither the store nor the network. */
const isWayOut = (city: City, name: string): boolean =>
  /^(GC_STORE_URL|\w+_PROXY)$/i.test(name) || (storageSection(city).text("url") ?? "").split(/\W+/).includes(name)

const isInherited = (city: City, name: string, value = ""): boolean =>
  !NOT_OURS.test(name) && !isSecretName(name) && (passwordsIn(value).length === 0 || isWayOut(city, name))

export const orderEnvironment = (city: City, order: Order, more: Environment): Environment => {
  const { rig, action } = order
  const [root, pack] = [rig?.path ?? city.path, dirname(dirname(order.source))]
  const runtime = join(city.path, ".gc", "runtime")
  return withTools({
    ...Object.fromEntries(Object.entries(inherited()).filter(([name, value]) => isInherited(city, name, value))),
    ...(action.kind === "exec" && action.env),
    BEADS_ACTOR: actorOf([order.scopedName]),
    ...more,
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
  })
}
