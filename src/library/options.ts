import { Refusal } from "../base/errors.ts"
import { didYouMean } from "../base/suggest.ts"

/** Refuses an option that would be ignored. Types catch these too, but not every caller has types. */
export const checkOptions = (what: string, options: object | undefined, known: ReadonlyArray<string>): void => {
  for (const key in options) {
    if (!known.includes(key))
      throw new Refusal("invalid_argument", `${what} has no option "${key}".${didYouMean(key, known)}`)
  }
}
