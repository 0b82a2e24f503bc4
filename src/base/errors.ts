import * as Data from "effect/Data"
import { type Diagnostic, formatDiagnostic } from "./diagnostic.ts"

/** A file or definition that cannot be used. It carries every problem found, not only the first. */
export class InvalidInput extends Data.TaggedError("InvalidInput")<{
  readonly message: string
  readonly diagnostics: ReadonlyArray<Diagnostic>
}> {
  constructor(diagnostics: ReadonlyArray<Diagnostic>) {
    super({ message: diagnostics.map(formatDiagnostic).join("\n"), diagnostics })
  }
}

export type RefusalCode = "not_found" | "conflict" | "invalid_argument" | "limit_exceeded" | "closed"

/** A request that was understood and turned down. Nothing was written. */
export class Refusal extends Data.TaggedError("Refusal")<{ readonly code: RefusalCode; readonly message: string }> {
  constructor(code: RefusalCode, message: string) {
    super({ code, message })
  }
}

/** The store could not be opened, read or written. */
export class StoreError extends Data.TaggedError("StoreError")<{ readonly message: string; readonly cause?: unknown }> {
  constructor(message: string, cause?: unknown) {
    super({ message, cause })
  }
}

export type GcError = InvalidInput | Refusal | StoreError

export const isGcError = (error: unknown): error is GcError =>
  error instanceof InvalidInput || error instanceof Refusal || error instanceof StoreError

/** The message of anything that can be thrown. */
export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error))
