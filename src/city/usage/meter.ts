// Keeping up with the transcripts of this machine's sessions. Each is read when its files or its record change.
import { rmSync, statSync } from "node:fs"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { DAY_MS } from "../../engine/usage.ts"
import type { Session } from "../sessions/record.ts"
import type { Services, Stage } from "../sessions/stage.ts"
import { isLines, listed } from "../transcripts/format.ts"
import { Watcher } from "../transcripts/locate.ts"
import { journalsOf } from "../transcripts/source.ts"
import type { Persist } from "./accounting.ts"
import { takeReading } from "./gauge.ts"

/** Takes the sessions that are running here and have transcripts. */
export type Meter = (sessions: ReadonlyArray<Session>) => void

/** A program that writes without a pause costs a reading this often. */
const REST_MS = 200
const JOURNAL_MS = 30 * DAY_MS

const pruneJournals = (city: string): void => {
  for (const path of listed(journalsOf(city), isLines))
    if (statSync(path).mtimeMs < Date.now() - JOURNAL_MS) rmSync(path, { force: true })
}

/** `unfinished` are the sessions that an earlier process was reading. */
export const startMeter = (
  stage: Stage,
  unfinished: ReadonlyArray<string>,
  persist: Persist,
): Effect.Effect<Meter, never, Services | Scope.Scope> =>
  Effect.gen(function* () {
    const stirred = yield* Effect.makeLatch(true)
    const due = new Set(unfinished)
    const watchers = new Map<string, Watcher>()
    let known = new Map<string, string>()
    let prunedAt = 0
    const stir = (id: string): void => (due.add(id), stirred.unsafeOpen())
    const read = (id: string) =>
      Effect.gen(function* () {
        if (!watchers.has(id)) watchers.set(id, new Watcher(() => stir(id)))
        if (yield* takeReading(stage, id, watchers.get(id)!)) return
        watchers.get(id)!.close()
        watchers.delete(id)
        if (Date.now() < prunedAt + DAY_MS) return
        prunedAt = Date.now()
        pruneJournals(stage.config().roster.city.path)
      })
    const turn = Effect.gen(function* () {
      yield* Effect.zipRight(stirred.await, stirred.close)
      const ids = [...due]
      due.clear()
      for (const id of ids) yield* persist(`the usage of ${id}`, read(id), () => stir(id))
      yield* Effect.sleep(REST_MS)
    })
    yield* Effect.addFinalizer(() => Effect.sync(() => watchers.forEach((watcher) => watcher.close())))
    yield* Effect.forkScoped(Effect.forever(turn))
    return (sessions) => {
      const marks = new Map(
        sessions.map((one) => [one.id, `${one.epoch} ${one.life?.incarnation} ${one.conversation}`]),
      )
      for (const id of [...known.keys(), ...marks.keys()]) if (known.get(id) !== marks.get(id)) stir(id)
      known = marks
    }
  })
