// What is done to all of one machine's sessions at once.
import { isDeepStrictEqual } from "node:util"
import * as Effect from "effect/Effect"
import { attempt, attemptPromise } from "../../base/attempt.ts"
import { type GcError, Refusal } from "../../base/errors.ts"
import { orderedId } from "../../base/ids.ts"
import { commit } from "../../engine/ledger.ts"
import { Processes } from "../../engine/processes.ts"
import { liveCommands } from "../launch/index.ts"
import { chooseRuntime } from "../runtime/choose.ts"
import { QUERY_MS } from "../work-query.ts"
import { assignedTo } from "./demand.ts"
import { beginEnding, endLife } from "./lifecycle.ts"
import { readCensus } from "./read.ts"
import { getSession, putLife, type Session } from "./record.ts"
import { agentAt, type Config, seatOf, type Services, type Stage } from "./stage.ts"
import type { Patience } from "./trouble.ts"

const runningOn = (host: string) =>
  Effect.map(readCensus, ({ sessions }) => sessions.filter(({ life }) => life?.host === host))

/** Lets running sessions keep the config that they were started with. */
export const acceptDrift = ({ host, config }: Stage): Effect.Effect<void, GcError, Services> =>
  Effect.flatMap(runningOn(host), (sessions) =>
    commit((draft) => {
      for (const session of draft.each(sessions, ({ id }) => getSession(draft, id))) {
        const fingerprint = config().rules.agents.get(session.template)?.fingerprint
        if (fingerprint !== undefined) putLife(draft, session, { fingerprint })
      }
    }),
  )

/** Runs the `session_live` commands that have changed. */
export const applyLive = (
  stage: Stage,
  before: Config,
  sessions: ReadonlyArray<Session>,
): Effect.Effect<void, never, Processes> =>
  Effect.forEach(
    sessions.filter(({ life }) => life?.host === stage.host && life.incarnation !== undefined && !life.ending),
    (session) =>
      Effect.gen(function* () {
        const [now, then] = [stage.config().roster, before.roster].map((roster) => agentAt(roster, session.template))
        if (!now || isDeepStrictEqual(now.settings.list("session_live"), then?.settings.list("session_live"))) return
        const processes = yield* Processes
        const { commands, ...where } = yield* attempt(() =>
          liveCommands(stage.config().roster, now, seatOf(session, stage.store), stage.env),
        )
        for (const command of commands) {
          const spec = { ...where, program: "/bin/sh", args: ["-c", command], timeoutMs: QUERY_MS, keepBytes: 0 }
          const ran = yield* attemptPromise((signal) => processes.run({ ...spec, tag: orderedId("live"), signal }))
          if (ran.ended !== "exited" || ran.exitCode !== 0)
            stage.logger.warn(`${session.alias}: a session_live command failed.`)
        }
      }).pipe(Effect.catchAll(({ message }) => Effect.sync(() => stage.logger.warn(message)))),
    { discard: true, concurrency: 4 },
  )

export interface Stopping extends Pick<Stage, "host" | "env" | "runtime"> {
  readonly config: () => {
    readonly roster: Pick<Config["roster"], "city">
    readonly rules: Patience & { readonly shutdownMs: number }
  }
}

/** Stops them, releases their claims and ends the runtimes' servers. It needs no conductor, and does not mind one. */
export const stopAll = (
  { host, env, runtime, config }: Stopping,
  grace: number | undefined,
): Effect.Effect<void, GcError, Services> =>
  Effect.gen(function* () {
    const { roster, rules } = config()
    const graceMs = grace ?? rules.shutdownMs
    const configured = yield* Effect.option(attempt(() => chooseRuntime(roster.city, env)))
    // A start that was decided just before may commit just after, so this goes on until it finds none.
    for (let first = true; ; first = false) {
      const sessions = yield* runningOn(host)
      if (!first && sessions.length === 0) return
      const ending = { reason: "the city was stopped", next: "rest", graceMs } as const
      if (sessions.length > 0)
        yield* commit((draft) => {
          for (const session of draft.each(sessions, ({ id }) => getSession(draft, id)))
            beginEnding(draft, session, session.life?.ending ?? ending)
        })
      const choices = [
        ...sessions.map(({ life }) => life!.runtime),
        ...(configured._tag === "Some" ? [configured.value] : []),
      ]
      yield* Effect.forEach(
        new Map(choices.map((choice) => [choice.directory, choice])).values(),
        (choice) => Effect.flatMap(runtime(choice), (open) => open.shutdown(graceMs)),
        { concurrency: "unbounded" },
      ).pipe(
        Effect.catchTag(
          "RuntimeError",
          ({ message }) => new Refusal("conflict", `not every session could be stopped: ${message}`),
        ),
      )
      yield* Effect.forEach(
        sessions,
        (session) =>
          Effect.flatMap(assignedTo(session), (beads) =>
            commit((draft) =>
              endLife(
                draft,
                session,
                beads.map(({ id }) => id),
                rules,
              ),
            ),
          ),
        { concurrency: "unbounded" },
      )
    }
  })
