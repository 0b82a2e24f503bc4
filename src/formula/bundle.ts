// A bundle is a formula together with everything that it can reach, as plain JSON.
// Runs store it, so its shape must stay readable by later versions.
import type { Diagnostic } from "../base/diagnostic.ts"
import type { Place } from "./report.ts"
import type { FormulaDocument } from "./source/syntax.ts"

export interface BundledFormula {
  /** The name by which other formulas find it. */
  readonly name: string
  readonly source?: string | undefined
  /** As written, with description files read in. Absent when the formula is missing or broken. */
  readonly document?: FormulaDocument | undefined
  /** Why there is no document. These stop only a run that would use the formula. */
  readonly problems?: ReadonlyArray<Diagnostic> | undefined
  /** Where each `../assets/…` script is that one of its checks can name. */
  readonly scripts?: Readonly<Record<string, string>> | undefined
}

export interface Bundle {
  readonly name: string
  /** The absolute path of the formula's file. */
  readonly source?: string | undefined
  /** SHA-256 of that file, in hex. */
  readonly hash: string
  /** The first is the formula itself. */
  readonly formulas: ReadonlyArray<BundledFormula>
}

/** Finds lines in the formulas that this process has read. Problems in a stored bundle name only the file. */
export const lineFinders: WeakMap<BundledFormula, Place["lineOf"]> = new WeakMap()
