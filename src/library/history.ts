import type { LedgerService } from "../engine/ledger.ts"
import type { Retention } from "../engine/retention/index.ts"

export interface History {}
export interface RetentionOptions {}

export const history = (_ledger: LedgerService): History => ({})
export const retentionOf = (_options: RetentionOptions | undefined): Retention => ({})
