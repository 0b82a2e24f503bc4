// A step's status, as commands print it.
import type { StepState, StepStatus } from "../../engine/read/summary.ts"

export const ICONS: Readonly<Record<StepState, string>> = {
  waiting: "·",
  ready: "○",
  running: "▶",
  passed: "✓",
  failed: "✗",
  skipped: "-",
  canceled: "-",
}

export const stepJson = ({ beadId, waitingFor, childRunId, ...step }: StepStatus): object => ({
  ...step,
  bead_id: beadId,
  waiting_for: waitingFor,
  child_run_id: childRunId,
})
