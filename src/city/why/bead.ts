// Why a bead has not closed, followed down to whatever must happen first.
import * as Effect from "effect/Effect"
import { attempt, attemptPromise } from "../../base/attempt.ts"
import { Key } from "../../base/keys.ts"
import { type Bead, inRun, isClosed, isControl, outcomeOf, PAUSED, phaseOf, type StepBead } from "../../engine/bead.ts"
import { EdgeType, isBlocking } from "../../engine/edge.ts"
import { familyOf } from "../../engine/ledger/changes.ts"
import { beadsOfRun, edgesOf, getBeads, readyBeads, withStore } from "../../engine/read/beads.ts"
import { waitOf } from "../../engine/read/waits.ts"
import { Queue } from "../../queue/queue.ts"
import { findAgent, type Roster } from "../config/agents.ts"
import { isForAgents } from "../hook.ts"
import { shorten } from "../mail/message.ts"
import { readCensus, servingHosts, sessionNamed } from "../sessions/read.ts"
import { whyHeld } from "../usage/holds.ts"
import { namedSeats } from "../sessions/seats.ts"
import { type Answer, hindranceOf, type Inquiry, whyAgent } from "./agent.ts"

/** How many blockers in a row are followed. */
const DEEPEST = 50

const titled = ({ id, title }: Bead): string => `${id} (${shorten(title, 50)})`

const agentFor = (roster: Roster, name: string) =>
  Effect.orElseSucceed(
    attempt(() =>
      findAgent(roster, namedSeats(roster).find(({ alias }) => alias === name)?.template ?? name, undefined),
    ),
    () => undefined,
  )

const ended = (bead: Bead): Answer => {
  const reason =
    bead.metadata[Key.failureReason] ??
    (bead.upsets > 0 ? "a step that it needs did not pass" : bead.details.closeReason)
  const how =
    { pass: "has passed", fail: "has failed", skipped: "was skipped", canceled: "was cancelled" }[outcomeOf(bead)] ??
    "is closed"
  const advice = outcomeOf(bead) === "fail" && bead.runId ? `gc run retry ${bead.runId}` : undefined
  return {
    code: "closed",
    because: `${bead.id} ${how}${reason ? `: ${shorten(reason.trim().replace(/\.$/, ""), 200)}` : ""}`,
    advice,
  }
}

const claimed = (bead: Bead, roster: Roster | undefined): Inquiry<Answer> =>
  Effect.gen(function* () {
    const { id, holder, assignee } = bead
    if (holder !== null) return { code: "running", because: `${id} is being run by ${holder}` }
    const session = roster && sessionNamed((yield* readCensus).sessions, assignee, undefined)
    const hindrance = session && hindranceOf(session)
    if (hindrance) return { ...hindrance, because: `${id} is claimed, but ${hindrance.because}` }
    const agent = session && !session.life ? yield* agentFor(roster, session.template) : undefined
    if (agent)
      return yield* Effect.map(whyAgent(roster!, agent, true), (why) => ({
        ...why,
        because: `${id} is kept for ${session!.alias}, and ${why.because}`,
      }))
    if (session || bead.metadata[Key.sessionEpoch] === undefined)
      return {
        code: "in_progress",
        because: `${session?.alias ?? (assignee || "someone")} is working on ${id}`,
        advice: session && `gc session peek ${session.alias}`,
      }
    return {
      code: "stranded",
      because: `${id} is claimed by ${assignee}, which has no session`,
      advice: `gc bd update ${id} --status open --assignee ""`,
    }
  })

const unclaimed = (bead: Bead, roster: Roster | undefined): Inquiry<Answer> =>
  Effect.gen(function* () {
    const { id, assignee, labels, deferUntil } = bead
    if (deferUntil !== null && deferUntil > Date.now())
      return { code: "deferred", because: `${id} is deferred until ${new Date(deferUntil).toISOString()}` }
    if (
      phaseOf(bead) === "ready" &&
      (yield* readyBeads({ ids: [id], order: "priority", ephemeral: true })).length === 0
    )
      return { code: "parent_blocked", because: `${id} is below a parent that is blocked`, advice: `gc bd show ${id}` }
    const hold =
      assignee === "" && !isForAgents(bead) && (labels.find((label) => /^(human$|hold:)/.test(label)) ?? "epic")
    if (hold === "epic") return { code: "epic", because: `${id} is an epic, which no agent takes` }
    if (hold)
      return {
        code: "on_hold",
        because: `${id} has the label ${hold}, so no agent takes it`,
        advice: `gc bd update ${id} --remove-label ${hold}`,
      }
    const target = assignee || bead.metadata[Key.routedTo]
    if (!target)
      return {
        code: "unrouted",
        because: `${id} is ready, and is routed to nobody`,
        advice: roster ? `gc sling AGENT ${id}` : `gc bd close ${id}`,
      }
    if (target === "human") return { code: "assigned", because: `${id} is ready for a person` }
    const session = roster && sessionNamed((yield* readCensus).sessions, target, undefined)
    const agent = roster && (yield* agentFor(roster, session?.template ?? target))
    if (!agent)
      return assignee
        ? { code: "assigned", because: `${id} is ready for ${target}, who is not one of the city's agents` }
        : {
            code: "no_agent",
            because: `${id} is routed to ${target}, and the city has no such agent`,
            advice: `gc sling AGENT ${id}`,
          }
    const why = yield* whyAgent(roster, agent, true)
    return { ...why, because: `${id} is ready, but ${why.because}` }
  })

/** The bead that this one is waiting for, most pressing first. */
const firstNeed = (bead: Bead): Inquiry<Bead | undefined> =>
  Effect.gen(function* () {
    if (inRun(bead) && bead.stage === "held") return (yield* getBeads([bead.step.owner!]))[0]
    if (bead.blockers > 0) {
      const needs = (yield* edgesOf("from", [bead.id])).filter(isBlocking).map(({ to }) => to)
      const open = (yield* getBeads(needs)).filter((need) => !isClosed(need) && need.step?.owner !== bead.id)
      if (open.length > 0) return open[0]
    }
    if (bead.pending > 0) {
      const steps = (yield* beadsOfRun(bead.runId!)) as Array<StepBead>
      const open = steps.filter((step) => step.step.owner === bead.id && !isClosed(step))
      const members = open.length > 0 ? open : yield* getBeads((yield* edgesOf("from", [bead.id])).map(({ to }) => to))
      return members.find((step) => !isClosed(step) && step.blockers === 0) ?? members.find((step) => !isClosed(step))
    }
    if (bead.runId !== null) return undefined
    // A bead that was slung on a formula is worked on through a convoy that tracks it.
    const sources = (ids: ReadonlyArray<string>, type: string) =>
      withStore(async (store) =>
        (await store.edges("to", ids)).flatMap((edge) => (edge.type === type ? edge.from : [])),
      )
    const convoys = [bead.id, ...(yield* sources([bead.id], EdgeType.tracks))]
    const roots = yield* Effect.flatMap(sources(convoys, EdgeType.worksOn), getBeads)
    const tracked =
      bead.type === "convoy" ? yield* getBeads((yield* edgesOf("from", [bead.id])).map(({ to }) => to)) : []
    return [...roots, ...tracked].find((other) => !isClosed(other))
  })

const itself = (bead: Bead, roster: Roster | undefined): Inquiry<Answer> =>
  Effect.gen(function* () {
    const phase = phaseOf(bead)
    if (phase === null) return ended(bead)
    if (phase === "claimed" || bead.status === "hooked") return yield* claimed(bead, roster)
    if (bead.parked === PAUSED) {
      const spent = whyHeld(yield* readCensus, { run: familyOf(bead) }, Date.now())
      if (spent) return { code: "paused", because: spent, advice: `gc costs --run ${familyOf(bead)}` }
      return { code: "paused", because: `run ${bead.runId} is paused`, advice: `gc run resume ${bead.runId}` }
    }
    const queue = yield* Queue
    const wait = inRun(bead)
      ? waitOf(bead, Date.now(), phase === "queued" ? yield* attemptPromise(() => queue.crew()) : [])
      : undefined
    if (wait && wait.kind !== "claim") {
      const isUnserved = wait.kind === "worker" && roster !== undefined && (yield* servingHosts).length === 0
      const advice = wait.kind === "gate" ? `gc bd gate resolve ${bead.id}` : isUnserved ? "gc start" : undefined
      const until = wait.until ? `, until ${wait.until.toISOString()}` : ""
      return {
        code: wait.kind === "worker" ? "no_worker" : wait.kind,
        because: `${bead.id} is waiting for ${wait.what}${until}`,
        advice,
      }
    }
    if (phase === "ready" || bead.step?.action.kind === "molecule") return yield* unclaimed(bead, roster)
    const root = inRun(bead) && bead.id !== bead.runId ? (yield* getBeads([bead.runId]))[0] : undefined
    if (root?.step?.action.kind === "molecule" && bead.status === "open") {
      const why = yield* itself(root, roster)
      const because = `${bead.id} is for whoever has its molecule, and ${why.because}`
      return { ...why, because, advice: why.advice ?? `gc mol attach ${root.id}` }
    }
    return bead.status === "open" || isControl(bead)
      ? { code: "not_work", because: `${bead.id} is a ${bead.type}, which is never offered as work` }
      : {
          code: "status",
          because: `${bead.id} has the status ${bead.status}`,
          advice: `gc bd update ${bead.id} --status open`,
        }
  })

export const whyBead = (asked: Bead, roster: Roster | undefined): Inquiry<Answer> =>
  Effect.gen(function* () {
    const chain = [asked]
    for (let at = asked; chain.length <= DEEPEST;) {
      const stays =
        isClosed(at) ||
        phaseOf(at) === "claimed" ||
        at.parked !== null ||
        (at.step?.action.kind === "molecule" && at.blockers === 0 && at.status === "open")
      const next = stays ? undefined : yield* firstNeed(at)
      if (!next || chain.some(({ id }) => id === next.id)) break
      chain.push((at = next))
    }
    const [next, last] = [chain[1], chain.at(-1)!]
    const cause = chain.length > DEEPEST ? undefined : yield* itself(last, roster)
    if (!next) return cause!
    const verb = asked.blockers > 0 && asked.stage !== "held" ? "is blocked by" : "is waiting for"
    const link = `${asked.id} ${verb} ${titled(next)}${last === next ? "" : `, which comes down to ${titled(last)}`}`
    return {
      code: "blocked",
      ...cause,
      because: cause ? `${link}: ${cause.because}` : link,
      beads: chain.slice(1).map(({ id }) => id),
    }
  })
