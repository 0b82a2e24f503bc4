import type { Diagnostic } from "../../../base/diagnostic.ts"
import { InvalidInput } from "../../../base/errors.ts"
import type { Section } from "../section.ts"

/** Gathers problems, so that one does not hide the next. */
export class Findings {
  readonly #found = new Map<string, Diagnostic>()

  /** Errors first, and each once, though a pack that several rigs import is checked for each. */
  get all(): ReadonlyArray<Diagnostic> {
    return [...this.#found.values()].toSorted((a, b) => a.severity.localeCompare(b.severity))
  }

  add(...diagnostics: ReadonlyArray<Diagnostic>): void {
    for (const found of diagnostics) this.#found.set(`${found.file}:${found.line}:${found.message}`, found)
  }

  /** `complaint` follows the key's full name. */
  at(section: Section, key: string, complaint: string, severity: Diagnostic["severity"] = "error"): void {
    this.add(section.diagnostic(key, `${section.nameOf(key)} ${complaint}`, severity))
  }

  /** What `read` returns, unless it finds bad input. */
  attempt<A>(read: () => A, severity?: Diagnostic["severity"]): A | undefined {
    try {
      return read()
    } catch (error) {
      if (!(error instanceof InvalidInput)) throw error
      this.add(...error.diagnostics.map((found) => ({ ...found, severity: severity ?? found.severity })))
      return undefined
    }
  }
}
