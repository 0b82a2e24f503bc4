import type { LedgerService } from "../engine/ledger.ts"

export interface Scheduling {}

export const scheduling = (_ledger: LedgerService): Scheduling => ({})
