// Finds what a step means by an id in `needs` or in `gc.scope_ref`.
import { Key } from "../../base/keys.ts"
import { FANOUT_SUFFIX } from "../step.ts"
import { isInside, type Slot } from "./layout.ts"

export const isScopeBody = ({ step }: Slot): boolean => step.metadata?.[Key.kind] === "scope"

const isPresent = ({ step }: Slot): boolean => step.group !== "removed"

export class Names {
  /** An id can mean several things: a group, the member that kept its id, and steps that conditions removed. */
  readonly #byId = new Map<string, Array<Slot>>()
  readonly #byScopeName = new Map<string, Slot>()

  constructor(slots: ReadonlyArray<Slot>) {
    for (const slot of slots) {
      const { id, metadata } = slot.step
      const sharing = this.#byId.get(id)
      if (sharing) sharing.push(slot)
      else this.#byId.set(id, [slot])
      if (isScopeBody(slot)) this.#byScopeName.set(metadata?.[Key.scopeName] ?? id, slot)
    }
  }

  *idsBesides(unwanted: string): Iterable<string> {
    for (const id of this.#byId.keys()) if (id !== unwanted) yield id
  }

  /** From outside a group its id means the whole group; from inside, only a member that has that id. */
  needed(from: Slot, id: string): Slot | undefined {
    const slots =
      this.#byId.get(id) ?? (id.endsWith(FANOUT_SUFFIX) ? this.#byId.get(id.slice(0, -FANOUT_SUFFIX.length)) : [])
    const visible = slots?.filter((slot) => !slot.step.group || !isInside(from, slot))
    return visible?.find(isPresent) ?? visible?.[0]
  }

  /** A loop's body names a step of the same iteration by its id as written. The nearest comes first. */
  #around(from: Slot | undefined, name: string): Array<Slot> {
    const ids = []
    for (let outer = from; outer; outer = outer.outer)
      if (outer.step.group === "iteration") ids.push(`${outer.step.id}.${name}`)
    return [...ids, name].flatMap((id) => this.#byId.get(id) ?? [])
  }

  /** What the condition of this iteration's loop means by an id. */
  tested(iteration: Slot, name: string): Slot | undefined {
    const slots = this.#around(iteration, name)
    return slots.find(isPresent) ?? slots[0]
  }

  scope(from: Slot, name: string): Slot | undefined {
    const bodies = this.#around(from.outer, name).filter(isScopeBody)
    return bodies.find(({ step }) => !step.group) ?? bodies[0] ?? this.#byScopeName.get(name)
  }
}
