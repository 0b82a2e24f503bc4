// What a check is, and what it is given.
import type * as Effect from "effect/Effect"
import { type Diagnostic, formatDiagnostic } from "../../base/diagnostic.ts"
import type { GcError } from "../../base/errors.ts"
import type { Ledger } from "../../engine/ledger.ts"
import type { Processes } from "../../engine/processes.ts"
import type { Store } from "../../engine/store.ts"
import type { Queue } from "../../queue/queue.ts"
import type { CheckedCity } from "../config/check/city.ts"
import type { CityStatus } from "../status/read.ts"
import type { Stores } from "../storage/stores.ts"
import type { Workspace } from "../workspace.ts"

export type Probe<A> = Effect.Effect<A, GcError, Processes | Stores>

type OnStore = <A>(
  workspace: Workspace,
  operation: Effect.Effect<A, GcError, Store | Queue | Ledger>,
) => Effect.Effect<A, GcError>

/** The city to examine, and the ways to its store. */
export interface Subject {
  readonly path: string
  /** `GC_HOME`. */
  readonly home: string
  readonly env: NodeJS.ProcessEnv
  /** What a script should call to reach this same gc. */
  readonly program: string
  readonly workspace: Effect.Effect<Workspace, GcError>
  readonly reading: OnStore
  readonly updating: OnStore
}

/** What several checks need, read once. It is read again after each fix. */
export interface Patient extends Subject, CheckedCity {
  readonly status: Effect.Effect<CityStatus>
}

export interface Verdict {
  /** `unknown` is for a check that another's failure keeps from running. */
  readonly status: "ok" | "warning" | "error" | "unknown"
  readonly message: string
  readonly details?: ReadonlyArray<string>
  /** What to do about it. */
  readonly advice?: string
  /** Present only if it cannot lose anything. */
  readonly fix?: Probe<unknown> | undefined
}

export interface Check {
  readonly name: string
  readonly description: string
  /** What to do about a finding that has no advice of its own, or if the check itself fails. */
  readonly advice: string
  /** Its cost follows history, so it runs only when it is named. */
  readonly onRequest?: boolean
  readonly run: (patient: Patient) => Probe<Verdict>
}

export const fine = (message: string): Verdict => ({ status: "ok", message })

export const NEEDS_CONFIG: Verdict = {
  status: "unknown",
  message: "not checked, since the config cannot be read",
  advice: "Mend what city-config reports.",
}

export const NEEDS_STORE: Verdict = {
  status: "unknown",
  message: "not checked, since the store cannot be read",
  advice: "Mend what beads-store reports.",
}

/** `otherwise` is what to say if there is no problem. */
export const verdictOn = (problems: ReadonlyArray<string>, status: "warning" | "error", otherwise: string): Verdict => {
  if (problems.length === 0) return fine(otherwise)
  const lines = problems.flatMap((problem) => problem.split("\n"))
  return { status, message: lines[0]!, details: lines.slice(1) }
}

export const diagnosed = (found: ReadonlyArray<Diagnostic>, otherwise: string): Verdict =>
  verdictOn(
    // The verdict says how grave it is.
    found
      .toSorted((a, b) => a.severity.localeCompare(b.severity))
      .map((one) => formatDiagnostic({ ...one, severity: "error" })),
    found.some(({ severity }) => severity === "error") ? "error" : "warning",
    otherwise,
  )
