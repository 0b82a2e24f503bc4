// A plan is what the engine runs: a formula with its variables filled and its structure made explicit.
// It is plain JSON, and knows nothing of beads. (`formula show` prints a recipe, which is upstream's picture of it.)
import type { Metadata } from "../base/keys.ts"

export type Vars = Readonly<Record<string, string>>

/** What becomes the visible part of a bead. */
export interface BeadText {
  readonly title: string
  readonly description: string
  readonly notes: string
  readonly type: string
  /** Absent when the author set none. */
  readonly priority?: number | undefined
  readonly labels: ReadonlyArray<string>
  /** Empty when the author set none. */
  readonly assignee: string
  readonly metadata: Metadata
}

export interface Exec {
  /** An array is run as it is; a string is run by a shell. */
  readonly command: string | ReadonlyArray<string>
  readonly timeoutMs?: number | undefined
  readonly cwd?: string | undefined
  readonly env?: Vars | undefined
}

export interface Work {
  readonly kind: "work"
  readonly exec?: Exec | undefined
}

export interface Gate {
  readonly kind: "gate"
  readonly type: string
  readonly id: string
  readonly timeoutMs?: number | undefined
  /** A timer always continues. */
  readonly onTimeout: "fail" | "continue" | "skip"
  /** The id that its author gave the step that it holds. */
  readonly step: string
}

/** At most `limit` at once or, with `periodMs`, at most that many starts in any such time. */
export interface Limit {
  readonly limit: number
  readonly periodMs?: number | undefined
  readonly key?: string | undefined
  /** Absent if it is only this step's. */
  readonly name?: string | undefined
}

/** A step of the library that runs another workflow. Its handler gives the run. */
export interface Child {
  readonly kind: "child"
}

/** A step of the library that is done once for each item of a list. */
export interface Mapping {
  readonly kind: "map"
  /** How many items are under way at once. */
  readonly width?: number | undefined
  readonly each: Work | Retry | Child
}

/** The body of a scope. Its members name it in `scope`. */
export interface Scope {
  readonly kind: "scope"
}

export interface Backoff {
  readonly initialMs: number
  readonly maxMs: number
}

export interface Retry {
  readonly kind: "retry"
  readonly maxAttempts: number
  readonly onExhausted: "hard_fail" | "soft_fail"
  readonly backoff?: Backoff | undefined
  /** What each attempt runs. */
  readonly exec?: Exec | undefined
}

export interface Check {
  readonly kind: "check"
  readonly maxAttempts: number
  /** The script's path. Absent when a handler of the library is the judge. */
  readonly path?: string | undefined
  readonly timeoutMs?: number | undefined
  /** What each iteration runs, when it has no body. */
  readonly exec?: Exec | undefined
  /** The step's children, made afresh in each iteration. Their refs are local to this list. */
  readonly body?: ReadonlyArray<PlanStep> | undefined
  readonly convergence?: Convergence | undefined
}

/** What sets the checks of `gc converge` apart. A `loop` with no script is judged by a person. */
export interface Convergence {
  /** A `trigger` has no work. It is run again and again until it passes. */
  readonly role: "loop" | "trigger"
  /** Whether the script is told the agent's own verdict. */
  readonly hybrid: boolean
  readonly onTimeout: "iterate" | "retry" | "manual" | "terminate"
}

/** The `<source>-fanout` step that `on_complete` adds. */
export interface Fanout {
  readonly kind: "fanout"
  /** The ref of the step whose output is read. */
  readonly source: string
  /** As written: `output.result.files`. */
  readonly forEach: string
  readonly bond: string
  /** Values still hold `{item}`, `{item.a.b}` and `{index}`. */
  readonly vars: Vars
  readonly sequential: boolean
}

export interface Drain {
  readonly kind: "drain"
  readonly formula: string
  readonly context: "separate" | "shared"
  readonly exclusive: boolean
  readonly maxUnits: number
  readonly onItemFailure: "skip_remaining" | "continue"
  readonly continuationGroup?: string | undefined
}

export interface Comparison {
  readonly operator: "==" | "!=" | "<" | "<=" | ">" | ">="
  readonly value: string
}

/** Of a step's status or, with `path`, of something in its output. */
export interface StepTest extends Comparison {
  readonly path?: ReadonlyArray<string> | undefined
}

/** What a condition over the state of a run asks. */
export type RunTest =
  | { readonly kind: "file"; readonly path: string }
  | ({ readonly kind: "env"; readonly name: string } & Comparison)
  | { readonly kind: "field"; readonly step: string; readonly test: StepTest }
  | {
      readonly kind: "aggregate"
      readonly over: "children" | "descendants" | "steps"
      readonly step: string
      readonly test: StepTest
      /** How many must pass the test. */
      readonly quorum: "all" | "any" | Comparison
    }

/** Steps that are tested or waited for, by their refs. */
export interface Subjects {
  /** Each is one step, or the several that stand for it. */
  readonly listed: ReadonlyArray<ReadonlyArray<string>>
  /** Steps whose fan-out items, and the beads created under them, count too. */
  readonly spawners: ReadonlyArray<string>
}

/** An `until` loop. */
export interface Loop {
  readonly kind: "loop"
  /** As written. */
  readonly until: string
  readonly test: RunTest
  readonly subjects: Subjects
  /** Whether the subjects are in the body. Others are among what the loop needs. */
  readonly testsBody: boolean
  readonly maxAttempts: number
  /** Made afresh in each iteration. Its refs are local to this list. */
  readonly body: ReadonlyArray<PlanStep>
  /** What stands for the iteration's number in the body's texts. */
  readonly counter?: string | undefined
}

/** The `await-<step>` step that `waits_for` adds. It needs the spawners. */
export interface Await extends Subjects {
  readonly kind: "await"
  readonly mode: "all" | "any"
  /** Its own ref, in the list that `listed` is in. */
  readonly ref: string
}

export type Action = Work | Gate | Scope | Retry | Check | Fanout | Drain | Child | Mapping | Loop | Await

/** Whether a step runs when all that it needs has passed, when some of it has not, in both cases, or even after a cancel. */
export type When = "passed" | "failed" | "always" | "finally"

export interface PlanStep extends BeadText {
  /** Unique in its list, without the formula's name: `phase.code`, `moves.iter2.move`, `gate-ship`. */
  readonly ref: string
  /** The id as its author wrote it (`code`, `move`), less any `{target}.`. Handlers and outputs go by it. */
  readonly name: string
  /** Refs in the same list, all earlier in it, without repeats: everything that must close before this starts. */
  readonly needs: ReadonlyArray<string>
  readonly when: When
  readonly action: Action
  readonly limits?: ReadonlyArray<Limit> | undefined
  /** The ref of the scope body, in the same list, that this is a member of. */
  readonly scope?: string | undefined
  /** The ref of the scope body that this tears down. It is in `needs`; `scope` is then that body's own. */
  readonly teardownOf?: string | undefined
  /** The ref of the step that lists this one under `children`. */
  readonly parent?: string | undefined
  /** Variables of the loops and expansions that made this step, beyond the plan's. */
  readonly vars?: Vars | undefined
}

export interface Plan {
  readonly name: string
  /** A v2 workflow, a v1 molecule, or a v1 wisp, which is a root with no steps. */
  readonly form: "workflow" | "molecule" | "wisp"
  readonly root: BeadText
  /** Every variable's value, defaults included. */
  readonly vars: Vars
  readonly steps: ReadonlyArray<PlanStep>
}
