// Keeps a small formula from growing without bound. Each pass pays before it builds.
import { LIMITS } from "../base/limits.ts"
import type { Lookup } from "./placeholders.ts"
import { type Place, refusal } from "./report.ts"

const MOST_NEEDS = 8 * LIMITS.steps
const MOST_TEXT = 512 * 2 ** 20

export class Budget {
  #steps = 0
  #needs = 0
  #text = 0

  /** Refuses now what would be refused once this many more steps were made. */
  foresee(at: Place, steps: number): void {
    if (this.#steps + steps > LIMITS.steps)
      throw refusal(at, `this makes more steps than the limit of ${LIMITS.steps.toLocaleString("en")}`)
  }

  /** A step that is replaced by others is paid back, as a negative count. */
  steps(at: Place, count: number): void {
    this.foresee(at, count)
    this.#steps += count
  }

  needs(at: Place, count: number): void {
    if ((this.#needs += count) <= MOST_NEEDS) return
    const limit = MOST_NEEDS.toLocaleString("en")
    throw refusal(at, `this makes more dependencies than the limit of ${limit}. Join wide groups through one step.`)
  }

  depth(at: Place, depth: number): void {
    if (depth > LIMITS.nesting)
      throw refusal(at, `the depth of loops and expansions is over the limit of ${LIMITS.nesting} levels`)
  }

  /** Pays for a text, and returns a lookup that pays for each value put into it. */
  text(at: Place, text: string): (lookup: Lookup) => Lookup {
    let length = 0
    const grow = (by: number): void => {
      if ((length += by) > LIMITS.valueBytes)
        throw refusal(at, `a text is over the limit of ${LIMITS.valueBytes / 2 ** 20} MiB`)
      if ((this.#text += by) > MOST_TEXT)
        throw refusal(at, `the steps' texts together are over the limit of ${MOST_TEXT / 2 ** 20} MiB`)
    }
    grow(text.length)
    return (lookup) => (name) => {
      const value = lookup(name)
      grow(value?.length ?? 0)
      return value
    }
  }
}
