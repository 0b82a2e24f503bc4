// Whole stores: looking at one, and copying one into another. Each is named by its URL or path.
import * as Context from "effect/Context"

export type StoreKind = "sqlite" | "postgres" | "mysql"

export interface StoreInfo {
  /** Without any secret. */
  readonly name: string
  readonly kind: StoreKind
  /** False until the first write. */
  readonly exists: boolean
}

/** What a store holds, in the order in which it is copied. */
export type Part = "recipes" | "runs" | "beads" | "edges" | "events"

export type Counts = Readonly<Record<Part | "jobs", number>>

export interface StoreStatus extends StoreInfo {
  readonly counts: Counts
  /** The workers whose processes are alive. */
  readonly workers: ReadonlyArray<string>
}

/**
 * How a copy begins: in an empty target, from where an earlier one stopped, by discarding an earlier one because
 * the source has changed since, or with only the proof, because an earlier one was finished.
 */
export type Start = "fresh" | "resume" | "restart" | "prove"

export interface Plan {
  readonly source: StoreStatus
  readonly target: StoreInfo
  readonly start: Start
}

export interface Progress {
  readonly stage: "copy" | "prove"
  readonly part: Part
  readonly done: number
  readonly total: number
}

export interface CopyHooks {
  readonly signal: AbortSignal
  readonly planned: (plan: Plan) => void
  readonly progressed: (progress: Progress) => void
  /** Called once the copy is known to equal the source. */
  readonly proven: () => void
}

export interface Size {
  readonly bytes: number
  /** How much of that holds nothing, where the database can tell. */
  readonly freeBytes: number | undefined
}

export interface Backup {
  readonly file: string
  /** The name of the store that it was taken from. */
  readonly source: string
  readonly at: number
  readonly counts: Counts
}

export interface Restoring {
  readonly signal: AbortSignal
  /** Where to back up what the store holds now. */
  readonly keepAt: string
  /** Hears where that is. A damaged file is only renamed, and so is elsewhere. */
  readonly kept: (file: string) => void
}

export interface StoresService {
  /** Asks the store one small question. */
  ping(store: string): Promise<StoreInfo>
  status(store: string): Promise<StoreStatus>
  /** The routes of its ready beads, each once. */
  routes(store: string): Promise<Array<string>>
  /** Until the result is called, no reader tidies a SQLite store's files. */
  preserve(store: string): Promise<() => void>
  /** Reads all of it, and gives what is damaged. */
  verify(store: string): Promise<Array<string>>
  size(store: string): Promise<Size>
  /** Gives back its free space, while it is in use. */
  compact(store: string): Promise<void>
  /** Writes one moment of a store that may be in use into a new file. */
  backup(store: string, file: string, signal: AbortSignal): Promise<Backup>
  /** Refuses a backup that is damaged, or from a newer version. */
  examine(file: string, signal: AbortSignal): Promise<Backup>
  restore(file: string, store: string, restoring: Restoring): Promise<void>
  /** Changes nothing. It refuses what `copy` would, except for the source's workers, which it lists. */
  plan(source: string, target: string): Promise<Plan>
  copy(source: string, target: string, hooks: CopyHooks): Promise<Plan>
}

export class Stores extends Context.Tag("gascity/Stores")<Stores, StoresService>() {}
