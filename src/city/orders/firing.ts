// What a firing is told, and what it records.
import type { Metadata } from "../../base/keys.ts"
import { revise } from "../../engine/bead.ts"
import type { LedgerService } from "../../engine/ledger.ts"
import type { Draft } from "../../engine/ledger/draft.ts"
import type { ProcessesService } from "../../engine/processes.ts"
import type { StepContext } from "../../engine/worker/handler.ts"
import type { Vars } from "../../formula/plan.ts"
import type { Host } from "../environment.ts"
import type { Chain } from "./chain.ts"

export interface FiringInput {
  readonly order: string
  /** The orders that led to it. */
  readonly causes?: Chain
  readonly vars?: Vars
  readonly event?: { readonly seq: number; readonly type: string; readonly subject?: string }
}

export interface Tools {
  readonly ledger: LedgerService
  readonly processes: ProcessesService
  readonly host: Host
}

export const chainOf = ({ order, causes = [] }: FiringInput): Chain => [...new Set([order, ...causes])]

/** What the action is told of this firing. A command gets each in capitals, after `GC_`. */
export const factsOf = ({ input: { event }, vars }: StepContext<FiringInput>): Vars => ({
  scheduled_at: vars["scheduled_at"]!,
  ...(event && {
    event: JSON.stringify(event),
    event_seq: String(event.seq),
    event_type: event.type,
    event_subject: event.subject ?? "",
  }),
})

export const note = (draft: Draft, runId: string, metadata: Metadata): void => {
  const root = draft.get(runId)
  draft.put(revise(root, { metadata: { ...root.metadata, ...metadata } }))
}
