// The loop that keeps one machine's sessions as they should be: read, decide, hand out jobs, and sleep until a commit,
// an exit or a deadline. A session has one job at a time, and no job holds up another session.
import { setImmediate } from "node:timers/promises"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import type * as Scope from "effect/Scope"
import { attempt, attemptPromise } from "../../base/attempt.ts"
import { type GcError, messageOf } from "../../base/errors.ts"
import { idSource } from "../../engine/beads/create.ts"
import { commit, Ledger } from "../../engine/ledger.ts"
import { withStore } from "../../engine/read/beads.ts"
import { runtimeOf, screenOf } from "../launch/index.ts"
import { openAccounts } from "../usage/accounting.ts"
import { absenceWatcher, stopStrays } from "./absence.ts"
import { alert } from "./alert.ts"
import { censusOf, setTrouble, takeTurn, troubleOf } from "./census.ts"
import { readWork, type Work } from "./demand.ts"
import { standInFor } from "./failover.ts"
import { awaitExit, perform, start, type Subject } from "./jobs.ts"
import { beginLife } from "./lifecycle.ts"
import { decide } from "./machine.ts"
import { isProbed, prober } from "./probes.ts"
import { readCensus, type Roll } from "./read.ts"
import { traceHolds, traceMove, traceStart } from "./reasons.ts"
import { getSession, namesOf, type Session } from "./record.ts"
import { openSession } from "./seats.ts"
import { type Duty, isNameless, staff, type Staffing, type Start } from "./staffing.ts"
import { agentAt, agentIn, type Services, type Stage } from "./stage.ts"
import { tracerFor } from "./trace.ts"
import { describeTrouble } from "./trouble.ts"
import { markOf, type Notes } from "./turn.ts"
import { settleWaits } from "./waits.ts"

export interface Conductor {
  readonly wake: () => void
  /** The sessions as they were last read. */
  readonly sessions: () => ReadonlyArray<Session>
}

const RETRY_MS = 1000
/** Past a burst of this much work, passes get only this share of the time, so a flood of commits cannot fill a core. */
const [BURST_MS, SHARE, LONGEST_REST_MS] = [150, 0.25, 100]
/** The least time that a program with a known prompt gets to show it. */
const PROMPT_MS = 10_000
const NO_DUTY: Duty = { claimed: [], offered: [], waiting: [], kept: false }

const lifeKey = ({ id, epoch }: Session): string => `${id}#${epoch}`

/** Runs until the scope closes. `mayStart` is asked before every start. */
export const conduct = (
  stage: Stage,
  mayStart: () => boolean,
): Effect.Effect<Conductor, GcError, Services | Scope.Scope> =>
  Effect.gen(function* () {
    const { committer, watch } = yield* Ledger
    const now = (): number => committer.clock.now()
    const stirred = yield* Effect.makeLatch(true)
    const wake = (): void => stirred.unsafeOpen()
    const jobs = new Map<string, { readonly kind: string; readonly fiber: Fiber.Fiber<void> }>()
    const lives = new Map<string, Notes>()
    const probe = prober(stage, yield* Effect.makeSemaphore(stage.config().rules.probesAtOnce), wake)
    const watchAbsence = absenceWatcher(stage)
    const account = yield* openAccounts(stage)
    const complaints = new Map<string, string>()
    const tracer = tracerFor(stage.config().roster.city.path, (error) => complain("the trace", messageOf(error)))
    let held: Staffing["held"] = new Map()
    let latest: ReadonlyArray<Session> = []

    const complain = (who: string, message: string): void => {
      if (complaints.get(who) !== message) stage.logger.warn(`${who}: ${message}`)
      complaints.set(who, message)
    }

    /** Says a failure once, and holds the next try back. */
    const patiently = <R>(who: string, effect: Effect.Effect<unknown, unknown, R>): Effect.Effect<void, never, R> =>
      Effect.matchCauseEffect(effect, {
        onSuccess: () => Effect.sync(() => void complaints.delete(who)),
        onFailure: (cause) => {
          if (!Cause.isInterrupted(cause)) complain(who, messageOf(Cause.squash(cause)))
          return Effect.ensuring(Effect.sleep(RETRY_MS), Effect.sync(wake))
        },
      })

    const assign = (key: string, who: string, kind: string, job: Effect.Effect<unknown, unknown, Services>) =>
      Effect.map(Effect.forkScoped(patiently(who, job)), (fiber) => {
        jobs.set(key, { kind, fiber })
        fiber.addObserver(() => {
          jobs.delete(key)
          wake()
        })
      })

    const notesOf = (session: Session): Notes => {
      if (!lives.has(lifeKey(session))) lives.set(lifeKey(session), { stirredAt: now() })
      return lives.get(lifeKey(session))!
    }

    const subjectOf = (session: Session): Effect.Effect<Subject> =>
      Effect.map(
        Effect.suspend(() => stage.runtime(session.life!.runtime)),
        (runtime) => ({ stage, session, runtime, notes: notesOf(session), now }),
      )

    const readyMsOf = (session: Session): number => {
      const { life } = session
      const { roster } = stage.config()
      const agent = life && life.readyAt === undefined ? agentIn(roster, session) : undefined
      const screen = agent && screenOf(roster, agent)
      return screen ? Math.max(screen.readyDelayMs, screen.hasPrompt ? PROMPT_MS : 0) : 0
    }

    /** Gives when to consider it again. */
    const tend = (session: Session, staffing: Staffing, work: Work, { outages }: Roll) =>
      Effect.gen(function* () {
        const { rules } = stage.config()
        const { id, alias, life } = session
        const duty = staffing.duties.get(id) ?? NO_DUTY
        const notes = life ? notesOf(session) : { stirredAt: 0 }
        const exit = `exit ${lifeKey(session)}`
        if (life?.incarnation && !life.ending && notes.sight?.state !== "gone" && !jobs.has(exit))
          yield* assign(exit, alias, "exit", Effect.flatMap(subjectOf(session), awaitExit))
        if (life) {
          const touched = namesOf(session).map((name) => work.touchedAt.get(name) ?? 0)
          notes.stirredAt = Math.max(notes.mark === markOf(life, duty) ? notes.stirredAt : now(), ...touched)
          notes.mark = markOf(life, duty)
        }
        const known = rules.agents.get(session.template)
        const isDeclared =
          session.origin === "manual" ||
          (session.origin === "pool" ? known?.seat : known?.named.some((seat) => seat.alias === alias))
        const policy = isDeclared ? known : undefined
        const crowded = staffing.crowded.has("") || staffing.crowded.has(policy?.rig ?? "")
        const facts = {
          now: now(),
          rules,
          policy,
          duty,
          notes,
          crowded,
          readyMs: readyMsOf(session),
          outages,
          timings: work.timings,
        }
        const { move, until } = decide(session, facts)
        if (move) traceMove(tracer, session, move, facts)
        if (move) yield* assign(id, alias, move.kind, perform(session, move, duty, subjectOf(session)))
        return until
      })

    const begin = (roll: Roll, starts: ReadonlyArray<Start>) =>
      Effect.gen(function* () {
        const { roster, rules } = stage.config()
        const runtimes = yield* attempt(() =>
          starts.map(({ session }) => runtimeOf(roster, agentAt(roster, session.template)!, stage.env)),
        )
        const ids = idSource(roster.city.prefix)
        const begun = yield* commit((draft) => {
          const isCurrent = draft.each(
            starts,
            ({ session }) => !session.id || getSession(draft, session.id).version === session.version,
          )
          if (isCurrent.includes(false) || !takeTurn(draft, roll.version)) return []
          const nextId = ids(draft)
          return starts.map(({ session, trigger }, at) => {
            const policy = rules.agents.get(session.template)!
            const { fingerprint, resumes } = policy
            const life = {
              host: stage.host,
              runtime: runtimes[at]!,
              fingerprint,
              standIn: standInFor(policy, roll.outages, draft.now),
              trigger: trigger && !isNameless(trigger) ? trigger : undefined,
            }
            return beginLife(draft, session.id ? session : openSession(draft, nextId(), session), life, resumes)
          })
        })
        if (begun.length === 0) wake()
        for (const [at, session] of begun.entries()) {
          const { reason, waiting } = starts[at]!
          traceStart(tracer, session, starts[at]!)
          // An agent looks for work by itself as it starts.
          notesOf(session).told = { at: now(), ids: waiting, mark: markOf(session.life!, NO_DUTY), count: 0 }
          yield* assign(
            session.id,
            session.alias,
            "start",
            Effect.flatMap(subjectOf(session), (it) => start(it, reason)),
          )
        }
      })

    const reportQuarantines = ({ troubles }: Roll) =>
      Effect.forEach(
        Object.entries(troubles).filter(([, { quarantined, told }]) => quarantined && !told),
        ([agent, trouble]) =>
          Effect.zipRight(
            alert(
              stage,
              `quarantine:${agent}`,
              `${agent} is quarantined`,
              `${agent} ${describeTrouble(trouble, now())}\nOnce that is mended: gc session wake ${agent}`,
            ),
            commit((draft) => {
              const stored = troubleOf(censusOf(draft), agent)
              setTrouble(draft, agent, stored && { ...stored, told: stored.quarantined })
            }),
          ),
      )

    const pass = Effect.gen(function* () {
      // A job that ends while the store is being read may have changed what was read. Its end brings another pass.
      const busy = new Map(jobs)
      const { roster, rules } = stage.config()
      const roll = yield* account(yield* readCensus, now())
      const sessions = (latest = roll.sessions)
      const work = yield* readWork(rules, sessions)
      const seq = roster.agents.some(isProbed) ? yield* withStore((store) => store.lastSeq()) : 0
      const probed = yield* probe({ sessions, demand: work, seq, now: now() })
      if (stage.config().rules !== rules) return now()
      const staffing = staff(rules, roll, { ...work, shared: probed.shared }, stage.host, now())
      traceHolds(tracer, held, staffing.held)
      held = staffing.held
      const times = [work.until, probed.until, staffing.until]
      const hasStrays = roll.strays.some(({ host }) => host === stage.host)
      if (hasStrays && !busy.has("strays")) yield* assign("strays", "sessions", "stop", stopStrays(stage, roll))
      const starts = mayStart() && !hasStrays ? staffing.starts.filter(({ session }) => !busy.has(session.id)) : []
      for (const session of sessions) {
        const job = busy.get(session.id)
        if (job?.kind === "start" && session.life?.ending) yield* Fiber.interruptFork(job.fiber)
        const isOurs = (session.life?.host ?? stage.host) === stage.host
        if (isOurs && !job && !starts.some((one) => one.session === session))
          times.push(yield* tend(session, staffing, work, roll))
      }
      const alive = new Set(sessions.filter(({ life }) => life).map(lifeKey))
      for (const key of lives.keys()) if (!alive.has(key)) lives.delete(key)
      if (starts.length > 0) yield* begin(roll, starts)
      yield* settleWaits(sessions)
      yield* reportQuarantines(roll)
      return Math.min(...times, yield* watchAbsence(roll, now()))
    })

    let cancelTimer = (): void => {}
    let [spentMs, endedAt] = [0, 0]
    const turn = Effect.gen(function* () {
      yield* stirred.await
      yield* stirred.close
      cancelTimer()
      const began = performance.now()
      spentMs = Math.max(spentMs - (began - endedAt) * SHARE, 0)
      const timed = Effect.map(pass, (until) => {
        if (until < Infinity) cancelTimer = committer.clock.after(until - now(), wake)
      })
      yield* patiently("sessions", timed)
      tracer.flush(now())
      endedAt = performance.now()
      spentMs = Math.min(spentMs + endedAt - began, BURST_MS + LONGEST_REST_MS * SHARE)
      yield* spentMs > BURST_MS ? Effect.sleep((spentMs - BURST_MS) / SHARE) : Effect.promise(() => setImmediate())
    })
    yield* Effect.acquireRelease(
      attemptPromise(() => watch.add({ foreign: wake, local: wake })),
      (remove) => Effect.sync(() => (remove(), cancelTimer())),
    )
    yield* Effect.forkScoped(Effect.forever(turn))
    return { wake, sessions: () => latest }
  })
