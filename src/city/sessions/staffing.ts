// Which sessions a city wants, and which of them each waiting bead is for. It is a pure function.
import { holdOn, standingHolds, whyHeld, whyWithheld } from "../usage/holds.ts"
import { troubleOf } from "./census.ts"
import type { Roll } from "./read.ts"
import { type Identity, isRenewing, isServing, type Life, namesOf, type Session, sleepsOnWait } from "./record.ts"
import type { Policy, Rules } from "./rules.ts"
import { isTaken, vacancy } from "./seats.ts"

/** Ids of beads, most urgent first. */
export interface Demand {
  /** By agent: what any of its sessions could claim. */
  readonly shared: ReadonlyMap<string, ReadonlyArray<string>>
  /** By assignee. */
  readonly ready: ReadonlyMap<string, ReadonlyArray<string>>
  readonly claimed: ReadonlyMap<string, ReadonlyArray<string>>
}

/** Whether an id stands for a unit of work that has no bead. */
export const isNameless = (id: string): boolean => id.startsWith("#")

/** What one session has to do. */
export interface Duty {
  readonly claimed: ReadonlyArray<string>
  /** Ready work that is its own, or that no other session will be started for. */
  readonly offered: ReadonlyArray<string>
  /** All that it could claim. */
  readonly waiting: ReadonlyArray<string>
  /** It runs whether or not there is work. */
  readonly kept: boolean
  /** Its pool has been made too small for it. */
  readonly surplus?: boolean
}

export interface Start {
  /** Without an id, if it is new. */
  readonly session: Session
  readonly reason: string
  readonly trigger: string | undefined
  /** What it will find when it first looks. */
  readonly waiting: ReadonlyArray<string>
}

export interface Staffing {
  /** By session. */
  readonly duties: ReadonlyMap<string, Duty>
  readonly starts: ReadonlyArray<Start>
  /** The rigs, or with the empty name the city, whose limit keeps a session from starting. */
  readonly crowded: ReadonlySet<string>
  /** By agent: why a session that is wanted does not start. */
  readonly held: ReadonlyMap<string, string>
  /** When this would change by time alone. */
  readonly until: number
}

/** Work can be assigned to this many of a pool's members while they have no session. */
const ADDRESSABLE = 16

export const addressableSeats = ({ named, seat, max }: Policy): Array<Identity> => [
  ...named,
  ...(seat ? Array.from({ length: Math.min(max, ADDRESSABLE) }, (_, at) => seat(at + 1)) : []),
]

const [ALWAYS, FLOOR] = ["it runs always", "its pool is below its minimum"]

const isAlways = (policy: Policy | undefined, { alias, origin }: Session): boolean =>
  origin === "named" && Boolean(policy?.named.some((seat) => seat.always && seat.alias === alias))

const isComingBack = ({ ending, drain }: Life): boolean =>
  ending ? ["restart", "fresh"].includes(ending.next) : drain !== undefined && isRenewing(drain)

/** Why a sleeping session should run, whatever the state of its pool. */
const ownReason = (session: Session, policy: Policy, duty: Duty): string | undefined => {
  if (session.suspended) return undefined
  if (session.wake) return "it was asked to"
  if (session.inbox.some(({ mode, sentAt }) => mode !== "queue" && sentAt === undefined)) return "it has a message"
  if (sleepsOnWait(session)) return undefined
  if (duty.claimed.length + duty.offered.length > 0) return "it has work"
  return session.pinned ? "it is pinned" : isAlways(policy, session) ? ALWAYS : undefined
}

/** One agent's sessions, before any limit but its pool's size. */
const staffAgent = (policy: Policy, roll: Roll, demand: Demand, floor: number, duties: Map<string, Duty>) => {
  const open = roll.sessions.filter(({ template }) => template === policy.address)
  const sessions = [...open, ...addressableSeats(policy).flatMap((s) => (isTaken(roll.sessions, s) ? [] : vacancy(s)))]
  const isAddressed = sessions.some(({ alias }) => alias === policy.address)
  const all = [
    ...(isAddressed ? [] : (demand.ready.get(policy.address) ?? [])),
    ...(demand.shared.get(policy.address) ?? []),
  ]
  const queue = [...all]
  const wanted: Array<Start> = []
  let short = floor
  const start = (session: Session, reason: string, trigger: string | undefined): void => {
    const own = namesOf(session).flatMap((name) => demand.ready.get(name) ?? [])
    wanted.push({ session, reason, trigger, waiting: [...own, ...all] })
    if (session.origin !== "manual") short--
  }
  const surplus = open.filter(({ life, origin }) => life && origin === "pool").slice(policy.max)
  const spare: Array<Session> = []
  // Those that are running take the shared work first, so that no session is started for what one of them can do.
  for (const session of sessions.toSorted((a, b) => Number(isServing(b)) - Number(isServing(a)))) {
    const under = (kind: Demand["ready"]) => namesOf(session).flatMap((name) => kind.get(name) ?? [])
    const [claimed, own] = [under(demand.claimed), under(demand.ready)]
    const shares = session.origin !== "manual"
    const isSpent = policy.oneShot && (session.life?.claims ?? 0) > 0
    const isFree = claimed.length + own.length === 0 && !isSpent
    const kept = Boolean(session.pinned) || isAlways(policy, session)
    let duty: Duty = { claimed, offered: own, waiting: shares ? [...own, ...all] : own, kept }
    if (isServing(session) && shares) {
      const share = isFree || !policy.seat ? queue.splice(0, 1) : []
      duty = { ...duty, offered: [...own, ...share], kept: short-- > 0 || kept }
    } else if (session.life) {
      const next = session.life.ending?.next
      if (
        shares &&
        next &&
        next !== "rest" &&
        next !== "close" &&
        isFree &&
        !session.suspended &&
        !sleepsOnWait(session)
      )
        queue.shift()
      // One that is being restarted or renewed keeps its place in the floor.
      if (shares && isComingBack(session.life)) short--
      // One that has said it is done is asked to stay if the floor needs it.
      else if (shares && session.life.acked && !session.life.drain) duty = { ...duty, kept: short-- > 0 || kept }
    } else {
      const reason = ownReason(session, policy, duty)
      if (reason) start(session, reason, own[0] ?? claimed[0] ?? (shares ? queue.shift() : undefined))
      else if (shares && !session.suspended && !sleepsOnWait(session)) spare.push(session)
    }
    duties.set(session.id, surplus.includes(session) ? { ...duty, surplus: true } : duty)
  }
  const more = (session: Session): void => start(session, queue.length > 0 ? "there is work" : FLOOR, queue.shift())
  const isShort = (): boolean => queue.length > 0 || short > 0
  for (const session of spare) if (isShort()) more(session)
  for (let slot = ADDRESSABLE + 1; policy.seat && isShort() && slot <= policy.max; slot++)
    if (!isTaken(roll.sessions, policy.seat(slot))) more(vacancy(policy.seat(slot)))
  return { wanted, isShort: isShort() }
}

export const staff = (rules: Rules, roll: Roll, demand: Demand, host: string, now: number): Staffing => {
  const duties = new Map<string, Duty>()
  const needed = new Set<string>()
  const isHeld = ({ address }: Policy): boolean => holdOn(roll, { agent: address }, now) !== undefined
  const inHand: Demand = { claimed: demand.claimed, shared: new Map(), ready: new Map() }
  const plan = (policy: Policy) =>
    staffAgent(
      policy,
      roll,
      isHeld(policy) ? inHand : demand,
      Math.max(policy.min, Number(needed.has(policy.address))),
      duties,
    )
  const plans = new Map([...rules.agents.values()].map((policy) => [policy, plan(policy)]))
  const isUp = (agent: string, test: (session: Session) => boolean): boolean =>
    roll.sessions.some((session) => session.template === agent && test(session))
  for (const [policy, { wanted }] of plans)
    if (!policy.suspension && (wanted.length > 0 || isUp(policy.address, isServing)))
      for (const agent of policy.dependsOn) needed.add(agent)
  for (const agent of needed) {
    const policy = rules.agents.get(agent)!
    for (const next of policy.dependsOn) needed.add(next)
    plans.set(policy, plan(policy))
  }

  // A session that a person made counts towards no limit, and one that runs always only towards its agent's.
  const scopesOf = (session: Session): Array<string> => {
    const policy = rules.agents.get(session.template)
    if (session.origin === "manual") return []
    const own = `agent ${session.template}`
    return isAlways(policy, session) ? [own] : [own, "", ...(policy?.rig ? [policy.rig] : [])]
  }
  const running = new Map<string, number>()
  const count = (session: Session): void => {
    for (const scope of scopesOf(session)) running.set(scope, (running.get(scope) ?? 0) + 1)
  }
  for (const session of roll.sessions) if (session.life) count(session)
  const starting = roll.sessions.filter(({ life }) => life?.host === host && life.incarnation === undefined)

  const [starts, crowded, held] = [[] as Array<Start>, new Set<string>(), new Map<string, string>()]
  let until = Math.min(...standingHolds(roll, now).map((hold) => hold.until ?? Infinity))
  const obstacle = (policy: Policy, { session, reason }: Start): string | undefined => {
    if (policy.suspension ?? policy.absence) return policy.suspension ?? policy.absence
    if (isHeld(policy)) return whyHeld(roll, { agent: policy.address }, now)
    const trouble = troubleOf(roll, policy.address)
    if (trouble?.fingerprint === policy.fingerprint && trouble.until > now) {
      until = Math.min(until, trouble.until)
      return trouble.quarantined ? "it is quarantined" : "it is backing off"
    }
    // Its failure counts only once it has stopped, and a start before then would get round the backoff.
    if (isUp(policy.address, ({ life }) => life?.ending?.failed === true)) return "it is backing off"
    const rested = (roll.leftAt[policy.address] ?? -Infinity) + rules.patrolMs
    const isKeptOnly = reason === ALWAYS || reason === FLOOR
    if (isKeptOnly && isUp(policy.address, ({ life }) => life?.ending?.paced === true)) return "it has only just left"
    if (isKeptOnly && rested > now) {
      until = Math.min(until, rested)
      return "it has only just left"
    }
    const missing = policy.dependsOn.find((agent) => !isUp(agent, ({ life }) => life?.incarnation !== undefined))
    if (missing) return `it depends on ${missing}, which is not running`
    const [own, ...wider] = scopesOf(session)
    if (own && session.origin === "pool" && (running.get(own) ?? 0) >= policy.max) return "its pool is at its limit"
    const full = wider.find((scope) => (running.get(scope) ?? 0) >= rules.limits.get(scope)!)
    if (full === undefined) return undefined
    crowded.add(full)
    return `${full ? `rig ${full}` : "the city"} is at its limit of sessions`
  }
  // Agents take turns, those with the fewest sessions first, so that one long queue does not hold up the others.
  const turns = [...plans].flatMap(([policy, { wanted, isShort }]) => {
    const spent = whyHeld(roll, { agent: policy.address }, now) ?? whyWithheld(roll, policy.address)
    if (spent) held.set(policy.address, spent)
    if (isShort) held.set(policy.address, policy.seat ? "its pool is at its limit" : "its one session is not free")
    return wanted.map((start, at) => ({ policy, start, turn: at + (running.get(`agent ${policy.address}`) ?? 0) }))
  })
  for (const { policy, start } of turns.toSorted((a, b) => a.turn - b.turn)) {
    const why = obstacle(policy, start)
    if (why !== undefined) held.set(policy.address, why)
    else if (starting.length + starts.length < rules.startsAtOnce) {
      starts.push(start)
      count(start.session)
    }
  }
  return { duties, starts, crowded, held, until }
}
