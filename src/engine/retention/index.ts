import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { GcError } from "../../base/errors.ts"
import type { Logger } from "../../base/logger.ts"
import type { Queue } from "../../queue/queue.ts"
import type { Ledger } from "../ledger.ts"

export interface Retention {}

export const retain = (_options: {
  readonly retention: Retention | undefined
  readonly logger: Logger
}): Effect.Effect<void, GcError, Ledger | Queue | Scope.Scope> => Effect.void
