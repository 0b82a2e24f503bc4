import type { Vars } from "../formula/plan.ts"
import type { BoundLimit } from "./bead.ts"

/** Where a step is sent. An agent with a single session is also made its assignee. */
export interface Route {
  readonly target: string
  readonly assignee?: string | undefined
}

/** Pinned with the run, so that steps made later are routed without reading any config. */
export interface Routes {
  /** For steps that name no target. */
  readonly fallback?: Route | undefined
  /** By every name that `gc.run_target` may use. */
  readonly agents: Readonly<Record<string, Route>>
}

/** Where a run's commands and check scripts run. All paths are absolute. */
export interface Place {
  /** The rig or city, or the directory that the run was started from. */
  readonly dir: string
  readonly city?: string | undefined
  /** In a city, the other directories that check scripts may be in: its packs. */
  readonly scriptRoots?: ReadonlyArray<string> | undefined
}

export interface RunSettings {
  readonly place: Place
  /** With defaults and the engine's own. */
  readonly vars: Vars
  /** Absent outside a city: `gc.run_target` is then used as it is written. */
  readonly routes?: Routes | undefined
  /** The task that the run's handlers are registered under, and the steps that have one. */
  readonly handlers?: { readonly task: string; readonly steps: "all" | ReadonlyArray<string> } | undefined
  /** Run steps although what they need has failed. */
  readonly keepGoing?: boolean | undefined
  /** How long it may take, once it has begun. */
  readonly timeoutMs?: number | undefined
  /** On the whole run. */
  readonly limits?: ReadonlyArray<BoundLimit> | undefined
  /** For the library: what the `key` of each step's limit stands for in this run. */
  readonly keys?: Vars | undefined
  /** The W3C trace context that it was started in. */
  readonly trace?: Vars | undefined
  readonly ephemeral?: boolean | undefined
  /** A bead to close if the run passes and nobody has written to it since this time. */
  readonly closes?: { readonly id: string; readonly updatedAt: number } | undefined
  /** For a drain item or child: the runs around it, outermost first, and the continuation group that all its steps share. */
  readonly ancestors?: ReadonlyArray<string> | undefined
  readonly continuationGroup?: string | undefined
}

/** What is fixed when a run starts. Its state is its beads; its id is its root's. */
export interface Run {
  readonly id: string
  readonly formula: string
  /** The hash of the formulas that it can reach. */
  readonly recipe: string
  readonly key: string | null
  /** JSON. */
  readonly input: string | null
  readonly settings: RunSettings
}

/** The task of `exec` steps, check scripts and artifact checks. */
export const COMMAND_TASK = "command"
