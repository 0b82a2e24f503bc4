// What a city's config says about running sessions, as plain values for the state machine.
import { type Agent, findAgent, rigOf, type Roster, suspensionOf } from "../config/agents.ts"
import { lastSet } from "../config/section.ts"
import { Settings } from "../config/settings.ts"
import type { Identity } from "./record.ts"
import { type NamedSeat, namedSeats, poolSeats } from "./seats.ts"
import type { Patience } from "./trouble.ts"

/** A limit or a time that is not set is `Infinity`. */
export interface Policy {
  readonly address: string
  readonly rig: string | undefined
  readonly named: ReadonlyArray<NamedSeat>
  /** Absent for an agent that has only named sessions. */
  readonly seat: ((slot: number) => Identity) | undefined
  readonly min: number
  readonly max: number
  readonly suspension: string | undefined
  /** Why this machine cannot start it. */
  readonly absence: string | undefined
  readonly fingerprint: string
  readonly dependsOn: ReadonlyArray<string>
  readonly oneShot: boolean
  readonly resumes: boolean
  readonly idleTimeoutMs: number
  readonly sleepAfterMs: number
  readonly maxAgeMs: number
  readonly jitterMs: number
  readonly drainMs: number
  /** How long it may hold a step, and how much longer once it has been told. */
  readonly deadlineMs: number
  readonly deadlineGraceMs: number
  /** Providers, and how long a quota is taken to be out if the screen does not say. */
  readonly failover?: { readonly from: string; readonly to: string; readonly waitMs: number } | undefined
}

export interface Rules extends Patience {
  readonly agents: ReadonlyMap<string, Policy>
  /** By rig, and for the whole city under the empty name. */
  readonly limits: ReadonlyMap<string, number>
  readonly startsAtOnce: number
  /** How long a silent session may leave its work untaken. */
  readonly startupMs: number
  readonly stallMs: number
  readonly claimStallMs: number
  readonly chatIdleMs: number
  readonly chatGraceMs: number
  readonly shutdownMs: number
  readonly patrolMs: number
  readonly probesAtOnce: number
}

const MINUTE = 60_000

const durationOf = ({ layers }: Settings, key: string): number | undefined =>
  lastSet(layers, (layer) => (layer.text(key) === "off" ? Infinity : layer.text(key) ? layer.duration(key) : undefined))

const limitOf = (settings: Settings): number => {
  const limit = settings.integer("max_active_sessions") ?? -1
  return limit < 0 ? Infinity : limit
}

const sleepAfter = (roster: Roster, agent: Agent, resumes: boolean): number => {
  const interactive = resumes ? "interactive_resume" : "interactive_fresh"
  const kind = agent.settings.boolean("attach") === false ? "noninteractive" : interactive
  const shared = new Settings([...roster.city.files, ...(rigOf(roster.city, agent)?.settings.layers ?? [])])
  return durationOf(agent.settings, "sleep_after_idle") ?? durationOf(shared.within("session_sleep"), kind) ?? Infinity
}

const failoverOf = ({ settings, provider: from }: Agent): Policy["failover"] => {
  const [to, waitMs] = [settings.text("fallback_provider"), durationOf(settings, "quota_wait") ?? 60 * MINUTE]
  return from && to && to !== from && !settings.text("start_command") ? { from, to, waitMs } : undefined
}

const policyOf = (roster: Roster, agent: Agent, seats: ReadonlyArray<NamedSeat>, fingerprint: string): Policy => {
  const { settings, address } = agent
  const rig = rigOf(roster.city, agent)
  const resumes = settings.text("wake_mode") !== "fresh"
  return {
    address,
    rig: rig?.name,
    named: seats.filter(({ template }) => template === address),
    seat: agent.isPool ? poolSeats(roster, agent) : undefined,
    min: settings.integer("min_active_sessions") ?? 0,
    max: limitOf(settings),
    suspension: suspensionOf(roster.city, agent),
    absence: rig && !rig.path ? `rig ${rig.name} has no path on this machine` : undefined,
    fingerprint,
    dependsOn: (settings.list("depends_on") ?? []).map((name) => findAgent(roster, name, rig?.name).address),
    oneShot: settings.text("lifecycle") === "one_shot",
    resumes,
    idleTimeoutMs: durationOf(settings, "idle_timeout") || Infinity,
    sleepAfterMs: sleepAfter(roster, agent, resumes),
    maxAgeMs: durationOf(settings, "max_session_age") || Infinity,
    jitterMs: durationOf(settings, "max_session_age_jitter") ?? 0,
    drainMs: durationOf(settings, "drain_timeout") ?? 5 * MINUTE,
    deadlineMs: durationOf(settings, "step_deadline") ?? Infinity,
    deadlineGraceMs: durationOf(settings, "step_deadline_grace") ?? 5 * MINUTE,
    failover: failoverOf(agent),
  }
}

export const readRules = (roster: Roster, fingerprintOf: (agent: Agent) => string): Rules => {
  const { city } = roster
  const table = (name: string): Settings => new Settings(city.files).within(name)
  const [daemon, session, chat] = [table("daemon"), table("session"), table("chat_sessions")]
  const seats = namedSeats(roster)
  const stall = (key: string): number => Math.max(durationOf(session, key) || Infinity, 5 * MINUTE)
  const positive = (key: string, otherwise: number): number => Math.max(daemon.integer(key) ?? 0, 0) || otherwise
  return {
    agents: new Map(roster.agents.map((a) => [a.address, policyOf(roster, a, seats, fingerprintOf(a))])),
    limits: new Map([["", limitOf(city.workspace)], ...city.rigs.map((r) => [r.name, limitOf(r.settings)] as const)]),
    maxRestarts: daemon.integer("max_restarts") ?? 5,
    windowMs: durationOf(daemon, "restart_window") || 60 * MINUTE,
    startsAtOnce: positive("max_wakes_per_tick", 5),
    startupMs: durationOf(session, "startup_timeout") || MINUTE,
    stallMs: stall("progress_stall_timeout"),
    claimStallMs: stall("claim_holder_stall_timeout"),
    chatIdleMs: durationOf(chat, "idle_timeout") || Infinity,
    chatGraceMs: durationOf(chat, "grace_period") ?? 10 * MINUTE,
    shutdownMs: durationOf(daemon, "shutdown_timeout") ?? 5000,
    patrolMs: durationOf(daemon, "patrol_interval") || 30_000,
    probesAtOnce: positive("probe_concurrency", 8),
  }
}
