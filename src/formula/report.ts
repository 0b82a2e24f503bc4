import { type Diagnostic, formatDiagnostic } from "../base/diagnostic.ts"
import { InvalidInput } from "../base/errors.ts"
import type { KeyPath } from "../base/positions.ts"
import { didYouMean } from "../base/suggest.ts"

/** A key or item in a formula's file. */
export interface Place {
  readonly file?: string | undefined
  readonly lineOf?: ((path: KeyPath) => number | undefined) | undefined
  readonly path: KeyPath
}

export const under = ({ file, lineOf, path }: Place, ...keys: KeyPath): Place => ({
  file,
  lineOf,
  path: [...path, ...keys],
})

export const diagnose = (at: Place, message: string, severity: Diagnostic["severity"] = "error"): Diagnostic => ({
  severity,
  message,
  file: at.file,
  line: at.lineOf?.(at.path),
})

/** For a problem that leaves nothing to go on with. */
export const refusal = (at: Place, message: string): InvalidInput => new InvalidInput([diagnose(at, message)])

const MOST_PROBLEMS = 200

const keyOf = (at: Place): string => JSON.stringify([at.file, at.path])

/** Collects problems, so that one run of the compiler reports them all. */
export class Report {
  readonly #found = { error: new Map<string, Diagnostic>(), warning: new Map<string, Diagnostic>() }
  // A mistake in a loop's body recurs in every iteration, and one bad value can break several rules.
  readonly #faulty = new Set<string>()
  #suggestions = 0

  get errors(): ReadonlyArray<Diagnostic> {
    return this.#sorted("error")
  }

  get warnings(): ReadonlyArray<Diagnostic> {
    return this.#sorted("warning")
  }

  error(at: Place, message: string): void {
    if (this.#faulty.has(keyOf(at))) return
    this.excuse(at)
    this.add(diagnose(at, message))
  }

  warn(at: Place, message: string): void {
    this.add(diagnose(at, message, "warning"))
  }

  /** Says nothing more about this place, whose fault is already reported. */
  excuse(at: Place): void {
    this.#faulty.add(keyOf(at))
  }

  add(diagnostic: Diagnostic): void {
    const found = this.#found[diagnostic.severity]
    if (found.size < MOST_PROBLEMS) found.set(formatDiagnostic(diagnostic), diagnostic)
    else found.set("", { severity: diagnostic.severity, message: `only the first ${MOST_PROBLEMS} are listed` })
  }

  /** Runs `body`, and keeps what it refuses with. */
  attempt<A>(body: () => A): A | undefined {
    try {
      return body()
    } catch (error) {
      if (!(error instanceof InvalidInput)) throw error
      for (const diagnostic of error.diagnostics) this.add(diagnostic)
      return undefined
    }
  }

  /** `didYouMean`, for only as many problems as are listed: each one reads every candidate. */
  suggest(word: string, candidates: Iterable<string>): string {
    return this.#suggestions++ < MOST_PROBLEMS ? didYouMean(word, candidates) : ""
  }

  throwErrors(): void {
    if (this.#found.error.size > 0) throw new InvalidInput(this.errors)
  }

  #sorted(severity: Diagnostic["severity"]): ReadonlyArray<Diagnostic> {
    const all = [...this.#found[severity].values()]
    const files = [...new Set(all.map(({ file }) => file))]
    return all.sort((a, b) => files.indexOf(a.file) - files.indexOf(b.file) || (a.line ?? 0) - (b.line ?? 0))
  }
}
