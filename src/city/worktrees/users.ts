// Who may still need a worktree, whatever git says of it.
import { readdir, readlink } from "node:fs/promises"
import { resolve } from "node:path"
import * as Effect from "effect/Effect"
import { attemptPromise } from "../../base/attempt.ts"
import { type GcError, Refusal } from "../../base/errors.ts"
import { orderedId } from "../../base/ids.ts"
import { Key, WORK_DIR } from "../../base/keys.ts"
import { Ledger } from "../../engine/ledger.ts"
import { Processes, type ProcessesService } from "../../engine/processes.ts"
import { LIVE } from "../beads/search.ts"
import { type City, placeOfBead } from "../config/city.ts"
import { SESSION } from "../sessions/record.ts"
import { isWithin } from "../packs/confine.ts"
import { realPath } from "./tree.ts"

export interface User {
  readonly dir: string
  readonly who: string
}

const fromProc = async (): Promise<Array<string>> => {
  const pids = (await readdir("/proc")).filter((name) => /^\d+$/.test(name))
  // One that cannot be read has ended, or is another user's.
  return Promise.all(pids.map((pid) => readlink(`/proc/${pid}/cwd`).catch(() => "/")))
}

const fromLsof = async (processes: ProcessesService, signal: AbortSignal): Promise<Array<string>> => {
  const command = { program: "lsof", args: ["-d", "cwd", "-Fn"], cwd: "/", env: process.env, tag: orderedId("lsof") }
  const ran = await processes.run({ ...command, signal, timeoutMs: 30_000, keepBytes: 2 ** 24 })
  if (ran.ended !== "exited" || ran.stdout === "") throw new Refusal("not_found", "lsof could not list processes.")
  return ran.stdout.match(/(?<=^n).*/gm) ?? []
}

/** The directories that open beads name, and those that this machine's processes are in. */
export const findUsers = (city: City): Effect.Effect<Array<User>, GcError, Ledger | Processes> =>
  Effect.flatMap(Effect.zip(Ledger, Processes), ([{ committer }, processes]) =>
    attemptPromise(async (signal) => {
      const beads = await committer.store.scan({ phases: LIVE, metadataHints: [`${WORK_DIR}":`], order: "oldest" })
      // A session's bead is still open while its own tree is pruned. Callers know which sessions count.
      const named = beads
        .filter(({ type }) => type !== SESSION)
        .flatMap(({ id, metadata }) => {
          const home = placeOfBead(city, id).rig?.path ?? city.path
          const dirs = [metadata[WORK_DIR], metadata[Key.workDir]].flatMap((dir) => dir?.trim() || [])
          return dirs.map((dir) => ({ dir: realPath(resolve(home, dir)), who: `${id}, which is not closed` }))
        })
      const current = await (process.platform === "linux" ? fromProc() : fromLsof(processes, signal))
      return [...named, ...current.map((dir) => ({ dir, who: "a running process" }))]
    }),
  )

/** Why the tree at this path must stay, if one of them is in it. */
export const useOf = (users: ReadonlyArray<User>, path: string): string | undefined => {
  const user = users.find(({ dir }) => isWithin(path, dir))
  return user && `it is in use by ${user.who}`
}
