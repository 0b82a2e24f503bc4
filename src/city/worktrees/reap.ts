// Removing the worktrees of closed beads. It looks when a bead closes, when the config changes, and when a tree that
// was too young comes of age.
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { attempt } from "../../base/attempt.ts"
import { formatDuration } from "../../base/duration.ts"
import type { GcError } from "../../base/errors.ts"
import type { Logger } from "../../base/logger.ts"
import { EventType } from "../../engine/event.ts"
import { commit, Ledger } from "../../engine/ledger.ts"
import type { Processes } from "../../engine/processes.ts"
import { withStore } from "../../engine/read/beads.ts"
import type { Store } from "../../engine/store.ts"
import type { City } from "../config/city.ts"
import { type BeadTree, closedTrees } from "./closed.ts"
import { removeIfSafe } from "./remove.ts"
import { type Reaping, reapingOf } from "./settings.ts"
import { realPath } from "./tree.ts"
import { findUsers, useOf } from "./users.ts"

export interface ReapOptions {
  readonly city: () => City
  /** The directories of sessions. */
  readonly inUse: () => ReadonlyArray<string>
  readonly logger: Logger
}

type Services = Ledger | Store | Processes

/** What a tree was last kept for. */
interface Kept {
  readonly reason: string
  /** If the reason was git's, when git may be asked again. */
  readonly until?: number
}

const FREEING = [EventType.beadClosed, EventType.beadDeleted, "session.stopped"]
/** However fast beads close, the trees are listed, and git is asked about one that it keeps, no more often than this. */
const PAUSE_MS = 1000
const ASK_AGAIN_MS = 60_000
const WOULD_REAP = "dry-run: would reap"

const announce = ({ beadId, path, rig, branch }: BeadTree, reason: string | undefined) =>
  commit((draft) => {
    const [type, detail] = reason === undefined ? ["reaped", { branch }] : ["reap_skipped", { reason }]
    draft.emit(`bead.worktree.${type}`, { id: beadId, runId: null }, { bead_id: beadId, path, rig, ...detail })
  })

/** Looks at each tree once, and gives the time at which one deserves another look even if nothing more happens. */
const reap = (
  city: City,
  { dryRun, minAgeMs }: Reaping,
  { inUse, logger }: ReapOptions,
  kept: Map<string, Kept>,
): Effect.Effect<number, GcError, Services> =>
  Effect.gen(function* () {
    const { clock } = (yield* Ledger).committer
    const [failures, found] = yield* Effect.partition(city.rigs, (rig) => closedTrees(city, rig))
    for (const { message } of failures) logger.warn(`A rig's worktrees could not be listed: ${message}`)
    const trees = found.flat()
    const paths = new Set(trees.map(({ path }) => path))
    for (const path of kept.keys()) if (!paths.has(path)) kept.delete(path)
    const users = yield* Effect.cached(findUsers(city))
    let next = Infinity

    const judge = ({ path, createdAt }: BeadTree): Effect.Effect<Kept | undefined, GcError, Services> =>
      Effect.gen(function* () {
        const [now, ripe, before] = [clock.now(), createdAt + minAgeMs, kept.get(path)]
        const wait = (until: number, why: Kept): Kept => ((next = Math.min(next, until)), why)
        if (minAgeMs > 0 && now < ripe) return wait(ripe, { reason: `it is younger than ${formatDuration(minAgeMs)}` })
        if (before?.until !== undefined && now < before.until) return wait(before.until, before)
        const sessions = inUse().map((dir) => ({ dir: realPath(dir), who: "a session" }))
        const use = useOf([...sessions, ...(yield* users)], path)
        if (use !== undefined) return { reason: use }
        const reason = (yield* removeIfSafe(city, path, dryRun)) ?? (dryRun ? WOULD_REAP : undefined)
        return reason === undefined ? undefined : { reason, until: now + ASK_AGAIN_MS }
      })

    for (const tree of trees) {
      const verdict = yield* judge(tree)
      if (!verdict || verdict.reason !== kept.get(tree.path)?.reason) yield* announce(tree, verdict?.reason)
      if (verdict) kept.set(tree.path, verdict)
      else kept.delete(tree.path)
    }
    return next
  })

/** Starts reaping, which goes on until the scope closes. While the config has it off, it reads nothing. */
export const reapWorktrees = (options: ReapOptions): Effect.Effect<void, never, Services | Scope.Scope> =>
  Effect.gen(function* () {
    const { committer, watch } = yield* Ledger
    const { clock } = committer
    const woken = yield* Effect.makeLatch(true)
    const kept = new Map<string, Kept>()
    let [city, reaping]: [City?, (Reaping | undefined)?] = []
    let [cursor, dueAt] = [0, 0]
    let cancelTimer: (() => void) | undefined
    const wake = (): void => {
      if (reaping || options.city() !== city) woken.unsafeOpen()
    }

    const look = Effect.gen(function* () {
      const current = options.city()
      if (current !== city) {
        ;[city, reaping, dueAt] = [current, undefined, 0]
        reaping = yield* attempt(() => reapingOf(current))
        for (const [path, { reason }] of kept) kept.set(path, { reason })
      }
      if (!reaping) return
      const upTo = yield* withStore((store) => store.lastSeq())
      const hasFreed = withStore((store) => store.events({ after: cursor, upTo, types: FREEING, limit: 1 }))
      if (dueAt <= clock.now() || (upTo > cursor && (yield* hasFreed).length > 0)) {
        dueAt = yield* reap(current, reaping, options, kept)
      }
      cursor = upTo
      cancelTimer?.()
      if (dueAt < Infinity) cancelTimer = clock.after(Math.ceil(dueAt - clock.now()), wake)
    }).pipe(
      Effect.catchAll(({ message }) => Effect.sync(() => options.logger.warn(`Worktrees were not reaped: ${message}`))),
    )

    const pause = Effect.async<void>((resume) => Effect.sync(clock.after(PAUSE_MS, () => resume(Effect.void))))
    const listen = Effect.acquireRelease(
      Effect.tryPromise(() => watch.add({ foreign: wake, local: wake })),
      (stop) => Effect.sync(() => (stop(), cancelTimer?.())),
    )
    yield* Effect.eventually(Effect.tapError(listen, () => pause)).pipe(
      Effect.zipRight(Effect.forever(Effect.all([woken.await, woken.close, look, pause]))),
      Effect.scoped,
      Effect.forkScoped,
    )
  })
