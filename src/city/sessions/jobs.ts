// Carrying out the state machine's moves. Each can be cut short at any point, and leaves a record to go on from.
import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { type GcError, Refusal } from "../../base/errors.ts"
import { commit } from "../../engine/ledger.ts"
import type { Draft } from "../../engine/ledger/draft.ts"
import { type Launch, planLaunch, screenOf, secretsOf, workDirOf } from "../launch/index.ts"
import { redact, secretsIn } from "../../base/secrets.ts"
import { resetTimeIn } from "../providers/reset.ts"
import type { RuntimeError, RuntimeService, Session as Process } from "../runtime/service.ts"
import { pruneWorkerDir } from "../worktrees/index.ts"
import { alert } from "./alert.ts"
import { assignedTo } from "./demand.ts"
import { beginEnding, closeSession, endLife, SET_ASIDE, setProven, willClose } from "./lifecycle.ts"
import { lineageOf } from "./lineage.ts"
import { endNudge, enqueueNudge, markSent } from "./nudges.ts"
import { runHook } from "./probes.ts"
import { readCensus } from "./read.ts"
import { announce, getSession, type Letter, putLife, putSession, type Session, SessionEvent } from "./record.ts"
import type { Duty } from "./staffing.ts"
import { agentAt, agentIn, seatOf, type Services, type Stage } from "./stage.ts"
import { markOf, type Move, type Notes, type Sight } from "./turn.ts"

type Job = Effect.Effect<unknown, GcError | RuntimeError, Services>

/** One life of a session on this machine. */
export interface Subject {
  readonly stage: Stage
  readonly session: Session
  readonly runtime: RuntimeService
  readonly notes: Notes
  readonly now: () => number
}

const [SCREEN_LINES, LAST_LINES, LONGEST_REASON] = [60, 3, 600]
const LAST_RECEIPT_MS = 500
const REMINDER = "You have work waiting. Take it with: gc hook --claim --json"

const processOf = ({ name, life }: Session): Process => ({ name, incarnation: life!.incarnation! })

const agentOf = ({ stage, session }: Subject) => agentIn(stage.config().roster, session)

const screenFor = (subject: Subject) => {
  const agent = agentOf(subject)
  return agent && screenOf(subject.stage.config().roster, agent)
}

/** Fit for an event or a log. Without the agent's config its secrets are unknown, so nothing is quoted. */
const quote = (subject: Subject, text: string, lines = Infinity): string => {
  const [agent, { config, env, store }] = [agentOf(subject), subject.stage]
  const clean = agent ? redact(text, [...secretsOf(config().roster, agent, env), ...secretsIn({ store })]) : ""
  const kept = clean
    .split("\n")
    .filter((line) => line.trim())
    .slice(-lines)
    .join(" ")
  return kept
    .replaceAll(/[\p{C}\s]+/gu, " ")
    .trim()
    .slice(0, LONGEST_REASON)
}

/** Commits a change to this life, unless it is over. */
const during = ({ session }: Subject, change: (draft: Draft, now: Session) => unknown) =>
  commit((draft) => {
    const now = getSession(draft, session.id)
    if (now.life && now.epoch === session.epoch) change(draft, now)
  })

/** Commits a change only to the very record that it was decided from. */
const unlessChanged = (session: Session, change: (draft: Draft) => unknown): Job =>
  commit((draft) => getSession(draft, session.id).version === session.version && change(draft))

const launchOf = (subject: Subject) =>
  attempt(() => {
    const [agent, { stage, session }] = [agentOf(subject), subject]
    if (!agent) throw new Refusal("not_found", `the config has no agent ${session.template}.`)
    return planLaunch(stage.config().roster, agent, seatOf(session, stage.store), stage.env)
  })

const recordStart = (subject: Subject, incarnation: string, launch: Partial<Launch>, reason: string): Job =>
  during(subject, (draft, session) => {
    const { workDir = session.workDir, provider = session.provider } = launch
    // The agent's own hook may have been quicker to say which conversation it is in.
    const conversation = session.conversation ?? launch.conversation
    const { transcripts } = "transcripts" in launch ? launch : session
    const life = { ...session.life!, incarnation }
    announce(
      draft,
      SessionEvent.woke,
      putSession(draft, { ...session, workDir, provider, conversation, transcripts, life }),
      reason,
      lineageOf(subject.stage.config().roster, agentOf(subject), provider),
    )
    setProven(draft, session.template, true)
  })

export const start = (subject: Subject, reason: string): Job =>
  Effect.gen(function* () {
    const { runtime, session, stage } = subject
    const launch = yield* launchOf(subject)
    const { incarnation, warnings } = yield* runtime.start(session.name, launch.spec)
    for (const warning of warnings) stage.logger.warn(`${session.alias}: ${quote(subject, warning)}`)
    return { incarnation, launch }
  }).pipe(
    Effect.matchEffect({
      onSuccess: ({ incarnation, launch }) => recordStart(subject, incarnation, launch, reason),
      onFailure: ({ message }) =>
        during(subject, (draft, session) => {
          const ending = { reason: quote(subject, message), next: "rest", failed: true } as const
          return session.life!.ending ?? beginEnding(draft, session, ending)
        }),
    }),
  )

/** Goes on with a start that an earlier process began. */
const adopt = (subject: Subject): Job =>
  Effect.flatMap(subject.runtime.observe(subject.session.name), (seen): Job => {
    if (seen.state === "running")
      // Planning again would make up another conversation than the one that it was given.
      return Effect.flatMap(
        Effect.orElseSucceed(launchOf(subject), () => ({})),
        (launch) => recordStart(subject, seen.incarnation, { ...launch, conversation: undefined }, "it was adopted"),
      )
    if (seen.state === "unknown") return Effect.fail(new Refusal("conflict", seen.reason))
    return during(
      subject,
      (draft, now) =>
        now.life!.ending ?? beginEnding(draft, now, { reason: "its start was cut short", next: "restart" }),
    )
  })

export const stopProcess = (
  runtime: RuntimeService,
  session: Session,
  graceMs: number,
): Effect.Effect<void, Refusal | RuntimeError> =>
  Effect.gen(function* () {
    const { incarnation, ending } = session.life!
    // A start that was cut short may have left a process that the record knows nothing of.
    const left = incarnation ? processOf(session) : (yield* runtime.list).find(({ name }) => name === session.name)
    if (left) yield* runtime.stop(left, ending?.graceMs ?? graceMs)
  })

const stop = (subject: Subject): Job =>
  Effect.gen(function* () {
    const { runtime, session, stage } = subject
    const { incarnation, ending } = session.life!
    const { roster, rules } = stage.config()
    yield* stopProcess(runtime, session, rules.shutdownMs)
    const assigned = yield* assignedTo(session)
    const { workDir } = session
    if (
      workDir &&
      session.origin === "pool" &&
      !ending!.failed &&
      assigned.length === 0 &&
      willClose(session, ending!)
    ) {
      // One that is starting has yet to say where it works.
      const mayUse = (other: Session): boolean => {
        const agent = other.life && !other.life.incarnation ? agentAt(roster, other.template) : undefined
        return (agent ? workDirOf(roster, agent, other.alias) : other.workDir) === workDir
      }
      const others = (yield* readCensus).sessions.filter(({ id }) => id !== session.id)
      if (!others.some(mayUse)) yield* pruneWorkerDir(roster.city, workDir)
    }
    const ids = assigned.map(({ id }) => id)
    for (const id of yield* commit((draft) => endLife(draft, session, ids, rules))) {
      const advice = `The last: ${ending!.reason}\nTo offer it again: gc bd update ${id} --remove-label ${SET_ASIDE}`
      yield* alert(
        stage,
        `aside:${id}`,
        `${id} is set aside, after failing several sessions of ${session.template}`,
        advice,
      )
    }
    if (!ending!.failed) return
    stage.logger.warn(`${session.alias}: ${ending!.reason}`)
    if (incarnation && !ending!.event) yield* runHook(stage, agentOf(subject), "on_death")
  })

/** Waits for the process to end, and notes how it did. */
export const awaitExit = (subject: Subject): Job =>
  Effect.gen(function* () {
    const { runtime, session, notes } = subject
    const code = yield* runtime.exited(processOf(session))
    const screen = code ? yield* Effect.orElseSucceed(runtime.peek(processOf(session), SCREEN_LINES), () => "") : ""
    notes.sight = { state: "gone", at: subject.now(), code, lastWords: quote(subject, screen, LAST_LINES) }
  })

const look = (subject: Subject): Job =>
  Effect.gen(function* () {
    const { runtime, session, notes } = subject
    const process = processOf(session)
    const [seen, text, activeAt] = yield* Effect.all(
      [
        runtime.observe(session.name),
        Effect.either(runtime.peek(process, SCREEN_LINES)),
        Effect.either(runtime.lastActivity(process)),
      ],
      { concurrency: "unbounded" },
    )
    if (seen.state === "gone") return yield* awaitExit(subject)
    const at = subject.now()
    const screen = text._tag === "Right" ? text.right : undefined
    const reading = (screen !== undefined && screenFor(subject)?.read(screen)) || ({ kind: "unknown" } as const)
    const sight: Sight =
      seen.state === "unknown"
        ? { ...seen, at }
        : {
            state: "running",
            at,
            activeAt: (activeAt._tag === "Right" && activeAt.right?.getTime()) || 0,
            reading,
            resetsAt: reading.kind === "blocked" ? resetTimeIn(screen!, at) : undefined,
          }
    if (notes.sight?.state !== "gone") notes.sight = sight
    return undefined
  })

/** Only a nudge waits for its receipt. */
const type = (subject: Subject, text: string, isNudge = false) => {
  const { runtime, session, notes } = subject
  const receipt = isNudge ? screenFor(subject)?.receipt : undefined
  const sending = runtime.send(processOf(session), text, { receipt })
  // The pause lets a send that had not begun say so, and one that had its receipt return.
  const death = Effect.zipRight(
    Effect.ignore(runtime.exited(processOf(session))),
    Effect.sleep(isNudge ? LAST_RECEIPT_MS : 0),
  )
  const cutShort = Effect.as(death, { confirmed: false, reason: "its session ended just then" } as const)
  // What was seen before says nothing of the screen now.
  const forget = Effect.sync(() => notes.sight?.state === "running" && delete notes.sight)
  return Effect.ensuring(Effect.raceFirst(sending, cutShort), forget)
}

const greet = (subject: Subject): Job =>
  Effect.gen(function* () {
    const launch = yield* Effect.option(launchOf(subject))
    yield* during(subject, (draft, session) => putLife(draft, session, { readyAt: draft.now }))
    if (launch._tag === "Some" && launch.value.opening) yield* type(subject, launch.value.opening)
  })

const remind = (subject: Subject, duty: Duty, again: boolean): Job => {
  const { notes, session } = subject
  const count = again ? notes.told!.count + 1 : 0
  notes.told = { at: subject.now(), ids: duty.waiting, mark: markOf(session.life!, duty), count }
  return type(subject, agentOf(subject)?.settings.text("nudge") || REMINDER)
}

/** A coding agent takes a line that starts so for a command of its own, and runs `!…` in a shell without asking. */
const asMessage = ({ session }: Subject, text: string): string =>
  session.provider !== undefined && /^\s*[/!#$]/.test(text) ? `Message: ${text}` : text

/** It is marked as sent before it is typed, so a crash in between can lose it, visibly, but never doubles it. */
const deliver = (subject: Subject, { id, mode }: Letter): Job =>
  Effect.gen(function* () {
    const nudge = yield* commit((draft) => markSent(draft, id, true))
    if (!nudge) return
    if (mode === "interrupt" && subject.notes.sight?.state === "running" && subject.notes.sight.reading.kind === "busy")
      yield* Effect.ignore(subject.runtime.interrupt(processOf(subject.session)))
    const sent = yield* Effect.either(type(subject, asMessage(subject, nudge.text), true))
    if (sent._tag === "Right") {
      const { right } = sent
      yield* commit((draft) =>
        right.confirmed ? endNudge(draft, id, "delivered") : endNudge(draft, id, "unconfirmed", right.reason),
      )
    } else if (sent.left._tag === "Refusal" && ["closed", "conflict"].includes(sent.left.code)) {
      // None of it was typed, so it waits for the next chance.
      yield* commit((draft) => markSent(draft, id, false))
      yield* Effect.sleep(100)
    } else yield* commit((draft) => endNudge(draft, id, "dead", quote(subject, sent.left.message)))
  })

const escalate = (subject: Subject): Job => {
  const { alias, life, id } = subject.session
  const advice = `It does no work until someone answers. To see it: gc session attach ${alias}\nTo restart it: gc session wake ${alias}`
  return Effect.zipRight(
    alert(subject.stage, `blocked:${id}`, `${alias} is blocked: ${life!.blocked!.reason}`, advice),
    during(
      subject,
      (draft, now) => now.life!.blocked && putLife(draft, now, { blocked: { ...now.life!.blocked, told: true } }),
    ),
  )
}

/** `subject` is asked for only by the moves that need a running session. */
export const perform = (session: Session, move: Move, duty: Duty, subject: Effect.Effect<Subject>): Job => {
  switch (move.kind) {
    case "look":
    case "adopt":
    case "stop":
    case "greet":
    case "escalate":
      return Effect.flatMap(subject, { look, adopt, stop, greet, escalate }[move.kind])
    case "remind":
      return Effect.flatMap(subject, (it) => remind(it, duty, move.again))
    case "deliver":
      return Effect.flatMap(subject, (it) => deliver(it, move.letter))
    case "giveUp":
      return unlessChanged(session, (draft) => endNudge(draft, move.letter.id, move.fate, move.reason))
    case "note":
      return unlessChanged(session, (draft) => {
        const changed = putLife(draft, session, move.change)
        if (move.nudge) enqueueNudge(draft, changed, { ...move.nudge, mode: "immediate" })
        if (move.event) announce(draft, move.event, session, move.reason)
      })
    case "end":
      return unlessChanged(session, (draft) => beginEnding(draft, session, move.ending))
    case "close":
      return Effect.flatMap(assignedTo(session), (beads) =>
        unlessChanged(session, (draft) =>
          closeSession(
            draft,
            session,
            beads.map(({ id }) => id),
            move.reason,
          ),
        ),
      )
  }
}
