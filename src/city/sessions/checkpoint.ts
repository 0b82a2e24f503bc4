// Taking a checkpoint: the caller's work, from the store, and the state of its checkout, from git.
import { existsSync, rmSync } from "node:fs"
import * as Effect from "effect/Effect"
import { attempt, attemptPromise } from "../../base/attempt.ts"
import { type GcError, messageOf, Refusal } from "../../base/errors.ts"
import { type Bead, isClosed } from "../../engine/bead.ts"
import type { Processes } from "../../engine/processes.ts"
import { listBeads } from "../../engine/read/beads.ts"
import type { Store } from "../../engine/store.ts"
import { branchAt } from "../branch.ts"
import { type Caller, callerOf } from "../caller.ts"
import { ancestorWith } from "../config/ancestors.ts"
import type { City } from "../config/city.ts"
import { replaceFile } from "../launch/files/place.ts"
import { hideFromGit } from "../launch/files/unseen.ts"
import { activeMolecule, currentStep, namesOf } from "../molecules/view.ts"
import { unlessRefused, withGit } from "../packs/git.ts"
import { type Checkpoint, checkpointFile, isCheckpointFile } from "../prompts/checkpoint.ts"

/** Whose checkpoint it is, and where that is kept. */
export interface Desk {
  readonly caller: Caller
  readonly agent: string
  /** Where its successor will start. */
  readonly directory: string
  /** Where it is working now, which may be a bead's own worktree. */
  readonly cwd: string
}

export const deskOf = (env: NodeJS.ProcessEnv, cwd: string): Desk => {
  const caller = callerOf(env)
  const directory = env["GC_DIR"] || (ancestorWith(".git", cwd) ?? cwd)
  return { caller, agent: env["GC_ALIAS"] || caller.agent || caller.actor, directory, cwd }
}

/** What is in progress under these names, most urgent first. */
export const hookOf = (names: ReadonlyArray<string>): Effect.Effect<Array<Bead>, GcError, Store> =>
  listBeads({ phases: ["claimed"], assignees: names, order: "priority" })

const MOST_FILES = 1000

const checkoutOf = (city: City, cwd: string): Effect.Effect<Checkpoint, GcError, Processes> =>
  ancestorWith(".git", cwd) === undefined
    ? Effect.succeed({})
    : withGit(city.path, async (git) => {
        const status = await git.local(cwd, "status", "--porcelain", "--branch", "-z", "--no-renames")
        const files = status
          .split("\0")
          .slice(1, -1)
          .map((entry) => entry.slice(3))
        return {
          branch: branchAt(cwd),
          last_commit: await unlessRefused(git.local(cwd, "rev-parse", "--verify", "HEAD")),
          modified_files: files.filter((file) => !isCheckpointFile(file)).slice(0, MOST_FILES),
        }
      })

export const takeCheckpoint = (
  city: City,
  { caller, agent, cwd }: Desk,
  notes: string | undefined,
): Effect.Effect<Checkpoint, GcError, Store | Processes> =>
  Effect.gen(function* () {
    const found = yield* activeMolecule(caller)
    const view = found && !isClosed(found.root) ? found : undefined
    const step = view && currentStep(caller, view, Date.now())
    const [hooked] = yield* hookOf(namesOf(caller))
    return {
      agent,
      session_id: caller.life?.id,
      timestamp: new Date().toISOString(),
      molecule_id: view?.root.id,
      current_step: step?.id,
      step_title: step?.title,
      hooked_bead: hooked?.id,
      work_dir: cwd,
      ...(yield* checkoutOf(city, cwd)),
      notes: notes || undefined,
    }
  })

/** Git is told to ignore it first, so that no `git add -A` can take it. Gives its path. */
export const saveCheckpoint = ({ directory, agent }: Desk, checkpoint: Checkpoint): Effect.Effect<string, GcError> =>
  attempt(() => {
    const file = checkpointFile(directory, agent)
    try {
      if (hideFromGit(directory, [file], new Set([file]), process.env)(file) !== "unseen")
        throw new Error("git tracks it, or is told not to ignore it. Take it out with: git rm --cached")
      replaceFile(file, `${JSON.stringify(checkpoint, undefined, 2)}\n`, 0o600)
      return file
    } catch (error) {
      throw new Refusal("conflict", `cannot write ${file}: ${messageOf(error)}`)
    }
  })

/** Whether there was one. */
export const clearCheckpoint = ({ directory, agent }: Desk): Effect.Effect<boolean, GcError> =>
  attemptPromise(async () => {
    const file = checkpointFile(directory, agent)
    return existsSync(file) && (rmSync(file), true)
  })
