// What an order's command finds around it, besides what every command of a city does.
import { basename, dirname, join } from "node:path"
import type { Environment } from "../../engine/worker/environment.ts"
import type { City } from "../config/city.ts"
import { actorOf } from "./chain.ts"
import type { Order } from "./order.ts"

const RESERVED =
  /^(BEADS_(ACTOR|DIR)|(ORDER|PACK)_DIR|GC_(BEADS_PREFIX|CITY(_PATH|_ROOT|_RUNTIME_DIR)?|PACK_(DIR|NAME|STATE_DIR)|RIG(_ROOT)?|STORE_(ROOT|SCOPE|URL)))$/

/** Why an order cannot set this variable, in words that follow its name. */
export const variableProblem = (name: string): string | undefined => {
  if (!/^[^=\0\s][^=\0]*$/.test(name)) return "cannot be the name of an environment variable"
  return RESERVED.test(name) ? "is set by gc, and cannot be changed" : undefined
}

export const orderVariables = (city: City, order: Order, more: Environment): Environment => {
  const { action } = order
  const pack = dirname(dirname(order.source))
  return {
    ...(action.kind === "exec" && action.env),
    BEADS_ACTOR: actorOf([order.scopedName]),
    ...more,
    GC_PACK_DIR: pack,
    GC_PACK_NAME: basename(pack),
    GC_PACK_STATE_DIR: join(city.path, ".gc", "runtime", "packs", basename(pack)),
    ORDER_DIR: dirname(order.source),
    PACK_DIR: pack,
  }
}
