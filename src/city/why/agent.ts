// Why an agent is doing what it is, by the same functions that the supervisor decides with.
import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import type { GcError } from "../../base/errors.ts"
import type { Store } from "../../engine/store.ts"
import type { Queue } from "../../queue/queue.ts"
import type { Agent, Roster } from "../config/agents.ts"
import { fingerprintOf } from "../launch/index.ts"
import { troubleOf } from "../sessions/census.ts"
import { readWork } from "../sessions/demand.ts"
import { isProbed } from "../sessions/probes.ts"
import { hostOf, readCensus, servingHosts } from "../sessions/read.ts"
import { namesOf, type Session, sleepsOnWait } from "../sessions/record.ts"
import { readRules } from "../sessions/rules.ts"
import { staff } from "../sessions/staffing.ts"
import { describeTrouble } from "../sessions/trouble.ts"

export interface Answer {
  /** For scripts. */
  readonly code: string
  /** A clause with its own subject, and no full stop. */
  readonly because: string
  /** What to do about it, if anything is to be done. */
  readonly advice?: string | undefined
  /** The beads that it comes down to. */
  readonly beads?: ReadonlyArray<string>
}

export type Inquiry<A> = Effect.Effect<A, GcError, Store | Queue>

const STOPPED: Answer = { code: "city_stopped", because: "the city is not running", advice: "gc start" }

/** What keeps a session from its work, if anything does. */
export const hindranceOf = (session: Session): Answer | undefined => {
  const { alias, life } = session
  if (life?.blocked)
    return {
      code: "session_blocked",
      because: `${alias} is blocked: ${life.blocked.reason}`,
      advice: `gc session attach ${alias}`,
    }
  if (life?.unknown !== undefined)
    return { code: "session_unknown", because: `the runtime of ${alias} does not answer: ${life.unknown}` }
  if (life) return undefined
  if (session.suspended)
    return { code: "session_suspended", because: `${alias} is suspended`, advice: `gc session wake ${alias}` }
  if (!sleepsOnWait(session)) return undefined
  const beads = session.waits.flatMap((wait) => (wait.state === "pending" ? wait.beads : []))
  return { code: "session_waiting", because: `${alias} sleeps until ${beads.join(", ")} has closed`, beads }
}

const resumeFor = ({ city }: Roster, { dir, address, suspended }: Agent): string =>
  city.suspended ? "gc resume" : suspended ? `gc agent resume ${address}` : `gc rig resume ${dir}`

/** With `forWork`, it says why work that is ready for the agent has not been taken. */
export const whyAgent = (roster: Roster, agent: Agent, forWork = false): Inquiry<Answer> =>
  Effect.gen(function* () {
    const { address } = agent
    const rules = yield* attempt(() => readRules(roster, (one) => (one === agent ? fingerprintOf(roster, one) : "")))
    const { suspension, max } = rules.agents.get(address)!
    if (suspension) return { code: "suspended", because: suspension, advice: resumeFor(roster, agent) }
    if ((yield* servingHosts).length === 0) return STOPPED
    const [roll, now] = [yield* readCensus, Date.now()]
    const work = yield* readWork(rules, roll.sessions)
    const { held, starts, duties } = staff(rules, roll, work, hostOf(roster.city.path) ?? "", now)
    const own = roll.sessions.filter(({ template }) => template === address)
    const trouble = troubleOf(roll, address)
    if (trouble && trouble.until > now && trouble.fingerprint === rules.agents.get(address)!.fingerprint)
      return {
        code: trouble.quarantined ? "quarantined" : "backing_off",
        because: `${address} ${describeTrouble(trouble, now)}`,
        advice: `gc session wake ${address}`,
      }
    const [hindrance] = own.flatMap((session) => hindranceOf(session) ?? [])
    if (hindrance) return hindrance
    const claimed = own.flatMap(namesOf).flatMap((name) => work.claimed.get(name) ?? [])
    const doing = claimed.length > 0 ? `, working on ${claimed.slice(0, 5).join(", ")}` : ""
    const why = held.get(address)
    if (why !== undefined) {
      const code = /limit|not free/.test(why) ? "at_limit" : "held"
      return {
        code,
        because: `${address} starts no more sessions: ${why}${why.includes("pool") ? ` of ${max}` : ""}${doing}`,
        beads: claimed,
      }
    }
    if (
      starts.some(({ session }) => session.template === address) ||
      own.some(({ life }) => life && life.readyAt === undefined)
    )
      return { code: "starting", because: `a session of ${address} is starting` }
    const offered = own.find(({ id, life }) => life && duties.get(id)?.offered.length)
    if (offered && (forWork || claimed.length === 0))
      return {
        code: "offered",
        because: `${offered.alias} has been told of its work, and has not claimed it`,
        advice: `gc session peek ${offered.alias}`,
      }
    if (claimed.length > 0) return { code: "working", because: `${address} is running${doing}`, beads: claimed }
    return isProbed(agent)
      ? {
          code: "own_query",
          because: `the scale_check or work_query of ${address} decides when it has work`,
          advice: `gc trace show --template ${address}`,
        }
      : { code: "no_work", because: `no work is ready for ${address}` }
  })
