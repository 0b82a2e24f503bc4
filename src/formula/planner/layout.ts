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
  /** The check or `until` loop whose body it is in. */
  readonly repeater: Slot | undefined
  /** What is written directly under it. */
  readonly inner: Array<Slot>
  /** The nearest of itself and what encloses it that has `when`. */
  whenFrom?: Slot | undefined
  /** Whether some step under it is work. */
  isParent: boolean
}

const SCOPE_KEYS = [Key.scopeRef, Key.scopeRole, Key.onFail]

/** Its id, less the iteration of the `until` loop around it: the engine puts each iteration's own before the ref. */
export const localId = ({ step, repeater }: Slot): string => {
  while (repeater && !repeater.step.until) repeater = repeater.repeater
  return repeater ? step.id.replace(`${repeater.step.id}.iter1.`, "") : step.id
}

export const refOf = (slot: Slot): string => slot.prefix + localId(slot)

export const isInside = (slot: Slot, enclosing: Slot): boolean => {
  for (let outer = slot.outer; outer; outer = outer.outer) if (outer === enclosing) return true
  return false
}

/** Each step before those under it. The children of a step whose id is in `loosened` are laid out as its siblings. */
export const layOut = (steps: Steps, loosened: ReadonlySet<string> = new Set()): ReadonlyArray<Slot> => {
  const slots: Array<Slot> = []
  const place = (
    list: Steps,
    into: Array<Slot>,
    { prefix, outer, parent, repeater }: Omit<Slot, "step" | "inner" | "isParent">,
    scoping?: Metadata,
  ) => {
    for (const written of list) {
      // The steps that replace a member of a scope are members in its stead.
      const joins = scoping && !written.metadata?.[Key.scopeRef]
      const member = joins ? { ...written, metadata: { ...scoping, ...written.metadata } } : written
      // To a recipe an `until` loop is a group like any loop. In a plan it is a step.
      const step = member.until ? { ...member, group: undefined } : member
      const slot: Slot = { step, prefix, outer, parent, repeater, inner: [], isParent: false }
      into.push(slot)
      slot.whenFrom = step.when ? slot : outer?.repeater === repeater ? outer?.whenFrom : undefined
      slots.push(slot)
      if (parent && !step.group) parent.isParent = true
      if (step.children.length === 0) continue
      if (step.group) {
        const scoped = step.metadata?.[Key.scopeRef] ? pick(step.metadata, SCOPE_KEYS) : undefined
        place(step.children, slot.inner, { prefix, outer: slot, parent, repeater }, scoped)
      } else if (step.check || step.until)
        place(step.children, slot.inner, { prefix: "", outer: slot, parent: undefined, repeater: slot })
      else {
        const holder = loosened.has(step.id) ? outer : slot
        const inside = repeater?.step.check ? "" : `${refOf(slot)}.`
        place(step.children, slot.inner, { prefix: inside, outer: holder, parent: slot, repeater })
      }
    }
  }
  place(steps, [], { prefix: "", outer: undefined, parent: undefined, repeater: undefined })
  return slots
}
