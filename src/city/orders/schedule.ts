// An order as a schedule in the store. A firing is a run of one step. So a worker claims it, another takes it over
// after a crash, and what is left of it is the order's history.
import { Key } from "../../base/keys.ts"
import { orderLabel, TRACKING_LABEL } from "../../engine/schedule/names.ts"
import { scheduleId, type Spec } from "../../engine/schedule/record.ts"
import { type Bundle, bundleOf, compilePlan } from "../../formula/index.ts"
import type { Plan } from "../../formula/plan.ts"
import type { City } from "../config/city.ts"
import type { FiringInput } from "./firing.ts"
import type { Order } from "./order.ts"

export const TASK = "order"
export const STEP = "dispatch"

let tracking: { readonly bundle: Bundle; readonly plan: Plan } | undefined

const compileTracking = (): NonNullable<typeof tracking> => {
  const steps = [{ id: STEP, title: "Carry out the order", labels: [TRACKING_LABEL] }]
  const bundle = bundleOf({ formula: "order", requires: { formula_compiler: ">=2.0.0" }, steps })
  return { bundle, plan: compilePlan(bundle, {}) }
}

export const idOf = ({ scopedName }: Order): string => scheduleId("order", scopedName)

export const specOf = (city: City, { scopedName: name, trigger, overlap }: Order, paused: boolean): Spec => {
  const { bundle, plan } = (tracking ??= compileTracking())
  return {
    kind: "order",
    name,
    trigger: trigger.kind === "cron" || trigger.kind === "cooldown" ? trigger : { kind: "outside" },
    overlap,
    paused,
    run: {
      id: "",
      bundle,
      // Retention spares the latest runs of each name.
      plan: { ...plan, name: `order:${name}`, root: { ...plan.root, labels: [TRACKING_LABEL, orderLabel(name)] } },
      settings: { place: { dir: city.path, city: city.path }, handlers: { task: TASK, steps: "all" }, ephemeral: true },
      input: JSON.stringify({ order: name } satisfies FiringInput),
      title: `order:${name}`,
      priority: 1,
      metadata: { [Key.orderName]: name },
    },
  }
}
