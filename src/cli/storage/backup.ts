import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { type GcError, Refusal } from "../../base/errors.ts"
import { abandonAll } from "../../city/sessions/absence.ts"
import { backUp, hasOtherWorkers, mayHoldData, readBackup, restoreStore } from "../../city/storage/backup.ts"
import type { Backup } from "../../city/storage/stores.ts"
import { findSupervisor } from "../../city/supervisor/launch.ts"
import { readRegistry, register } from "../../city/supervisor/registry.ts"
import { stopCity } from "../../city/supervisor/stop.ts"
import { type Workspace, isNamed } from "../../city/workspace.ts"
import { stoppersFor } from "../city/here.ts"
import { startAt } from "../city/start.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, type Globals, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { caller, currentWorkspace, reading, updating, withStores, withoutNotice } from "../layers.ts"
import { print, printError, printResult } from "../output.ts"
import { self } from "../supervisor/self.ts"
import { confirm, withProgress } from "../terminal.ts"
import { describeCounts } from "./render.ts"

const asJson = ({ at, ...rest }: Backup): object => ({ ...rest, taken_at: new Date(at).toISOString() })

export const backup: Command = command({
  summary: "Save the store, as it is at one moment, in a file",
  details: "The city goes on running. The file is private, and goes in .gc/backups unless you name one.",
  examples: ["gc storage backup", "gc storage backup /mnt/backups/city.db"],
  args: { file: argument.optional("file") },
  flags: { json: flag.json },
  run: ({ file, json }) =>
    Effect.gen(function* () {
      const taken = yield* withProgress("Backing up", withStores(backUp(yield* currentWorkspace, file)))
      yield* json ? printResult(asJson(taken)) : print(`${taken.file} holds ${describeCounts(taken.counts)}.`)
    }),
})

/** Stops the city whose own store this is, and gives what leaves it as it was found. */
const standDown = (workspace: Workspace): Effect.Effect<Effect.Effect<void, GcError, Globals>, GcError, Globals> =>
  Effect.gen(function* () {
    const [{ home }, path] = [self, workspace.home]
    if (!workspace.place || isNamed(workspace)) return Effect.void
    // The restore would be refused anyway, but only after the sessions had been ended for it.
    if (yield* Effect.orElseSucceed(reading(workspace, hasOtherWorkers(path)), () => false))
      return yield* new Refusal(
        "conflict",
        "the store has a live worker. Stop all but this machine's supervisor first.",
      )
    const entry = (yield* attempt(() => readRegistry(home))).find((one) => one.path === path)
    const isSupervised = (yield* findSupervisor(home)) !== undefined
    const putBack = entry ? register(home, entry) : Effect.void
    yield* Effect.tapError(stopCity(home, { path, ...stoppersFor(path) }), () => putBack)
    if (!entry || !isSupervised) return putBack
    return Effect.flatMap(startAt(path, { name: entry.name, mismatch: "allow" }), ({ warnings }) =>
      Effect.forEach(warnings, printError, { discard: true }),
    ).pipe(
      Effect.catchAll(({ message }) => printError(`warning: the city did not start again. Run "gc start". ${message}`)),
    )
  })

export const restore: Command = command({
  summary: "Replace all that the store holds with a backup",
  details: `It checks the file, stops the city, backs up what it is about to replace, and starts the city again.
Steps that ended after the backup was taken are done again.`,
  examples: ["gc storage restore /mnt/backups/city.db"],
  args: { file: argument.required("file") },
  flags: { force: flag.boolean("-f, --force", "Do not ask"), json: flag.json },
  run: ({ file, force, json }) =>
    Effect.gen(function* () {
      if (caller.life) return yield* new Refusal("conflict", "a restore ends every session, so one cannot run it.")
      const workspace = yield* currentWorkspace
      yield* withoutNotice
      const found = yield* withProgress("Checking the backup", readBackup(workspace, file))
      const what = `the backup of ${found.source} from ${new Date(found.at).toISOString()}`
      yield* confirm(`Replace all that the store holds with ${what}?`, force || !(yield* mayHoldData(workspace)))
      const resume = yield* standDown(workspace)
      let replaced: string | null = null
      const kept = (at: string): void => Effect.runSync(printError(`What the store held is in ${(replaced = at)}.`))
      yield* withProgress("Restoring", restoreStore(workspace, found, kept)).pipe(
        Effect.zipRight(updating(workspace, abandonAll("the store was restored from a backup"))),
        Effect.onInterrupt(() => printError('Stopped. Run the same command again, and then "gc start".')),
        Effect.tapError(() => Effect.ignore(resume)),
      )
      yield* resume
      return yield* json
        ? printResult({ ...asJson(found), replaced })
        : print(`Restored ${what}: ${describeCounts(found.counts)}.`)
    }).pipe(withStores),
})
