// Demand that only a command can tell: an agent's own `scale_check` or `work_query`. Such a command may look outside
// the store, so it alone is run on a timer, as well as after changes.
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { attemptPromise } from "../../base/attempt.ts"
import { commit } from "../../engine/ledger.ts"
import { Processes } from "../../engine/processes.ts"
import { runAgentCommand } from "../agents/command.ts"
import type { Agent } from "../config/agents.ts"
import { idsInAnswer, INSIDE_QUERY, QUERY_MS } from "../work-query.ts"
import { namesOf, type Session, SessionEvent } from "./record.ts"
import type { Demand } from "./staffing.ts"
import type { Services, Stage } from "./stage.ts"

const [SHORTEST_GAP_MS, MOST_UNITS] = [500, 100]

interface Probe {
  running: boolean
  at: number
  /** The store's last event, and what the agent had claimed, when it began. */
  seq: number
  basis: string
  ids: ReadonlyArray<string>
  failure: string | undefined
  /** How many units it last found, and the least time until it is run again. */
  count: number
  gapMs: number
}

const keyOf = (agent: Agent): "scale_check" | "work_query" | undefined =>
  agent.settings.text("scale_check") ? "scale_check" : agent.workQuery ? "work_query" : undefined

export const isProbed = (agent: Agent): boolean => keyOf(agent) !== undefined

const unitsIn = (output: string): Array<string> => {
  if (!/^\d*$/.test(output.trim())) throw new Error("scale_check must print a whole number")
  return Array.from({ length: Math.min(Number(output), MOST_UNITS) }, (_, at) => `#${at + 1}`)
}

export interface Moment {
  readonly sessions: ReadonlyArray<Session>
  readonly demand: Demand
  readonly seq: number
  readonly now: number
}

/** Gives the shared demand with the commands' latest answers in it, and runs those that are due. */
export const prober = (stage: Stage, permits: Effect.Semaphore, wake: () => void) => {
  const probes = new Map<string, Probe>()
  /** By agent: the last life that was seen to end. */
  const exits = new Map<string, string>()

  const run = (agent: Agent, probe: Probe, basis: string, hasClaims: boolean) =>
    Effect.gen(function* () {
      const [processes, key] = [yield* Processes, keyOf(agent)!]
      const ask = async (signal: AbortSignal): Promise<ReadonlyArray<string>> => {
        const how = {
          key,
          store: stage.store,
          ambient: stage.env,
          env: { [INSIDE_QUERY]: "1" },
          timeoutMs: QUERY_MS,
          signal,
        }
        const ran = await runAgentCommand(processes, stage.config().roster, agent, how)
        if (key === "work_query") return idsInAnswer(ran)
        if (ran.failure !== undefined) throw new Error(ran.failure)
        return unitsIn(ran.stdout)
      }
      const answer = yield* permits.withPermits(1)(
        Effect.either(Effect.tryPromise({ try: ask, catch: (e) => (e as Error).message })),
      )
      const failure = answer._tag === "Left" ? answer.left : undefined
      if (failure !== undefined && failure !== probe.failure) {
        stage.logger.warn(`${agent.address}: ${failure}`)
        const subject = { id: agent.address, runId: null }
        yield* Effect.ignore(
          commit((draft) => draft.emit(SessionEvent.queryFailed, subject, null, { message: failure })),
        )
      }
      const ids = answer._tag === "Right" ? answer.right : []
      // Sessions that come and go, and leave the count as it was, are started ever less often.
      const isStuck = ids.length > 0 && ids.length >= probe.count && !hasClaims
      const gapMs = !isStuck ? SHORTEST_GAP_MS : basis === probe.basis ? probe.gapMs : probe.gapMs * 2
      Object.assign(probe, { running: false, basis, failure, ids, count: ids.length, gapMs })
      wake()
    })

  return ({
    sessions,
    demand,
    seq,
    now,
  }: Moment): Effect.Effect<{ shared: Demand["shared"]; until: number }, never, Services | Scope.Scope> =>
    Effect.gen(function* () {
      const { roster, rules } = stage.config()
      const shared = new Map(demand.shared)
      let until = Infinity
      for (const agent of roster.agents.filter(isProbed)) {
        const { address } = agent
        if (rules.agents.get(address)!.suspension) continue
        if (!probes.has(address))
          probes.set(address, {
            running: false,
            at: -Infinity,
            seq,
            basis: "",
            ids: [],
            failure: undefined,
            count: 0,
            gapMs: SHORTEST_GAP_MS,
          })
        const probe = probes.get(address)!
        const own = sessions.filter(({ template }) => template === address)
        const claimed = own.flatMap(namesOf).flatMap((name) => demand.claimed.get(name) ?? [])
        const ending = own.find(({ life }) => life?.ending)
        if (ending) exits.set(address, `${ending.id}#${ending.epoch}`)
        // An answer from before a claim or an exit would start a session for work that is taken or done.
        const basis = JSON.stringify([claimed, exits.get(address) ?? ""])
        if (probe.basis !== basis) probe.ids = []
        shared.set(address, probe.ids)
        if (probe.running) continue
        const due =
          probe.at +
          (probe.seq === seq && probe.basis === basis ? rules.patrolMs : Math.min(probe.gapMs, rules.patrolMs))
        if (due > now) until = Math.min(until, due)
        else
          yield* Effect.forkScoped(
            run(agent, Object.assign(probe, { running: true, at: now, seq }), basis, claimed.length > 0),
          )
      }
      return { shared, until }
    })
}

/** Runs an agent's `on_boot` or `on_death`, if it has one. A failure is only logged. */
export const runHook = (
  stage: Stage,
  agent: Agent | undefined,
  key: "on_boot" | "on_death",
): Effect.Effect<void, never, Processes> =>
  Effect.gen(function* () {
    if (!agent?.settings.text(key)) return
    const processes = yield* Processes
    const failure = yield* attemptPromise(async (signal) => {
      const how = { key, store: stage.store, ambient: stage.env, timeoutMs: QUERY_MS, signal }
      return (await runAgentCommand(processes, stage.config().roster, agent, how)).failure
    }).pipe(Effect.catchAll(({ message }) => Effect.succeed(message)))
    if (failure !== undefined) stage.logger.warn(failure)
  })
