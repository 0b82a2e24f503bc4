/** The `gc.*` metadata keys. Their spelling is shared with existing cities and scripts. */
export const Key = {
  // Written by whoever does a step.
  outcome: "gc.outcome",
  failureClass: "gc.failure_class",
  failureReason: "gc.failure_reason",
  outputJson: "gc.output_json",

  // Written by a formula's author.
  kind: "gc.kind",
  runTarget: "gc.run_target",
  scopeName: "gc.scope_name",
  scopeRef: "gc.scope_ref",
  scopeRole: "gc.scope_role",
  onFail: "gc.on_fail",
  continuationGroup: "gc.continuation_group",
  sessionAffinity: "gc.session_affinity",
  outputJsonRequired: "gc.output_json_required",
  requiredArtifact: "gc.required_artifact",
  requiredArtifacts: "gc.required_artifacts",
  workDir: "gc.work_dir",
  /** How long an agent may hold the step. */
  deadline: "gc.deadline",
  checkHoldExitCode: "gc.check_hold_exit_code",

  // What a bead is.
  rootBeadId: "gc.root_bead_id",
  stepId: "gc.step_id",
  stepRef: "gc.step_ref",
  attempt: "gc.attempt",
  controlFor: "gc.control_for",
  logicalBeadId: "gc.logical_bead_id",
  ralphStepId: "gc.ralph_step_id",
  originalKind: "gc.original_kind",
  formulaName: "gc.formula_name",
  formulaContract: "gc.formula_contract",
  formulaHash: "gc.formula_hash",
  formulaSource: "gc.formula_source",
  inputConvoyId: "gc.input_convoy_id",
  sourceBeadId: "gc.source_bead_id",
  synthetic: "gc.synthetic",
  scopeKind: "gc.scope_kind",
  invocation: "gc.invocation",
  scheduleId: "gc.schedule_id",
  /** The order's scoped name, on the root of each firing and of the formula that it starts. */
  orderName: "gc.order_name",
  /** On a firing: the root of the formula that it started, and the type of the event that it answers. */
  orderWork: "gc.order_work",
  orderCause: "gc.order_cause",
  /** The orders that led to it, if there are several. */
  orderChain: "gc.order_chain",

  /** On a molecule, the bead that it was squashed into; and on that, the molecule. */
  digest: "gc.digest",
  digestOf: "gc.digest_of",

  // A control's settings.
  maxAttempts: "gc.max_attempts",
  onExhausted: "gc.on_exhausted",
  checkMode: "gc.check_mode",
  checkPath: "gc.check_path",
  checkTimeout: "gc.check_timeout",
  controlEpoch: "gc.control_epoch",
  stepTimeout: "gc.step_timeout",
  specFor: "gc.spec_for",
  specForRef: "gc.spec_for_ref",
  forEach: "gc.for_each",
  bond: "gc.bond",
  bondVars: "gc.bond_vars",
  fanoutMode: "gc.fanout_mode",
  drainFormula: "gc.drain_formula",
  drainContext: "gc.drain_context",
  drainMemberAccess: "gc.drain_member_access",
  drainMaxUnits: "gc.drain_max_units",
  drainOnItemFailure: "gc.drain_on_item_failure",
  drainContinuationGroup: "gc.drain_continuation_group",
  child: "gc.child_workflow",
  mapWidth: "gc.map_width",
  preludeFor: "gc.prelude_for",
  drainItemSingleLane: "gc.drain_item_single_lane",

  // Routing.
  routedTo: "gc.routed_to",
  executionRoutedTo: "gc.execution_routed_to",
  sessionId: "gc.session_id",
  sessionName: "gc.session_name",
  /** Which start of that session made the claim. */
  sessionEpoch: "gc.session_epoch",
  /** How many sessions have failed while they held it. */
  sessionFailures: "gc.session_failures",
  workBranch: "gc.work_branch",

  // Results that the engine records.
  attemptLog: "gc.attempt_log",
  failedAttempt: "gc.failed_attempt",
  failedStep: "gc.failed_step",
  finalDisposition: "gc.final_disposition",
  controllerError: "gc.controller_error",
  feedback: "gc.feedback",
  exitCode: "gc.exit_code",
  stdout: "gc.stdout",
  stderr: "gc.stderr",
  error: "gc.error",
  timedOut: "gc.timed_out",
  progress: "gc.progress",
  spawnedCount: "gc.spawned_count",
  drainManifest: "gc.drain_manifest",
  drainState: "gc.drain_state",
  drainMemberId: "gc.drain_member_id",
  drainIndex: "gc.drain_index",
  drainReservation: "gc.exclusive_drain_reservation",
} as const

/** A bead's metadata. Keys without the `gc.` prefix are the user's. */
export type Metadata = Readonly<Record<string, string>>

/** What says whose claim a bead is under. */
export const CLAIM_KEYS: ReadonlyArray<string> = [Key.sessionId, Key.sessionName, Key.sessionEpoch]

/** Two keys that upstream writes without the prefix. */
export const MOLECULE_ID = "molecule_id"
export const WORK_DIR = "work_dir"

/** What slinging reads and writes on a bead, also without the prefix. */
export const WORKFLOW_ID = "workflow_id"
export const MERGE_STRATEGY = "merge_strategy"
export const TARGET_BRANCH = "target"

/** A convergence loop's settings on its root, and its agent's verdict on an iteration. */
export const ConvergenceKey = {
  formula: "convergence.formula",
  target: "convergence.target",
  rig: "convergence.rig",
  gateMode: "convergence.gate_mode",
  gateCondition: "convergence.gate_condition",
  gateTimeout: "convergence.gate_timeout",
  gateTimeoutAction: "convergence.gate_timeout_action",
  trigger: "convergence.trigger",
  triggerCondition: "convergence.trigger_condition",
  evaluatePrompt: "convergence.evaluate_prompt",
  retrySource: "convergence.retry_source",
  agentVerdict: "convergence.agent_verdict",
} as const
