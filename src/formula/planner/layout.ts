// Gives each step of the tree its position: its ref, what encloses it, and which list of the plan it goes in.
import { Key, type Metadata } from "../../base/keys.ts"
import { pick } from "../descriptors.ts"
import type { Step, Steps } from "../step.ts"

export interface Slot {
  readonly step: Step
  /** What its ref starts with: the ref of its parent and a dot. */
  readonly prefix: string
  /** The group or parent that starts before it and ends after it. */
  readonly outer: Slot | undefined
  /** The step, never a group, that lists it under `children`. */
  readonly parent: Slot | undefined
  /** The check whose body it is in. */
  readonly check: Slot | undefined
  /** The nearest of itself and what encloses it that has `when`. */
  whenFrom?: Slot | undefined
  /** Whether some step under it is work. */
  isParent: boolean
}

const SCOPE_KEYS = [Key.scopeRef, Key.scopeRole, Key.onFail]

export const refOf = ({ prefix, step }: Slot): string => prefix + step.id

export const isInside = (slot: Slot, enclosing: Slot): boolean => {
  for (let outer = slot.outer; outer; outer = outer.outer) if (outer === enclosing) return true
  return false
}

/** Each step before those under it. The children of a step whose id is in `loosened` are laid out as its siblings. */
export const layOut = (steps: Steps, loosened: ReadonlySet<string> = new Set()): ReadonlyArray<Slot> => {
  const slots: Array<Slot> = []
  const place = (
    list: Steps,
    { prefix, outer, parent, check }: Omit<Slot, "step" | "isParent">,
    scoping?: Metadata,
  ) => {
    for (const written of list) {
      // The steps that replace a member of a scope are members in its stead.
      const joins = scoping && !written.metadata?.[Key.scopeRef]
      const step = joins ? { ...written, metadata: { ...scoping, ...written.metadata } } : written
      const slot: Slot = { step, prefix, outer, parent, check, isParent: false }
      slot.whenFrom = step.when ? slot : outer?.check === check ? outer?.whenFrom : undefined
      slots.push(slot)
      if (parent && !step.group) parent.isParent = true
      if (step.children.length === 0) continue
      if (step.group) {
        const scoped = step.metadata?.[Key.scopeRef] ? pick(step.metadata, SCOPE_KEYS) : undefined
        place(step.children, { prefix, outer: slot, parent, check }, scoped)
      } else if (step.check) place(step.children, { prefix: "", outer: slot, parent: undefined, check: slot })
      else {
        const holder = loosened.has(step.id) ? outer : slot
        place(step.children, { prefix: check ? "" : `${refOf(slot)}.`, outer: holder, parent: slot, check })
      }
    }
  }
  place(steps, { prefix: "", outer: undefined, parent: undefined, check: undefined })
  return slots
}
