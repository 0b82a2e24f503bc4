// Each agent with its sessions, and what is wrong with them.
import { type Agent, type Roster, suspensionOf } from "../config/agents.ts"
import { sessionNameOf } from "../session-name.ts"
import { troubleOf } from "../sessions/census.ts"
import type { Roll } from "../sessions/read.ts"
import { type Session, type State, stateOf } from "../sessions/record.ts"
import { describeTrouble } from "../sessions/trouble.ts"

export interface SessionStatus {
  readonly id: string
  readonly alias: string
  readonly name: string
  readonly state: State
  readonly running: boolean
  /** Why it is in that state, or what it is working on. */
  readonly note: string | undefined
}

export interface AgentStatus {
  readonly agent: Agent
  /** What its session is called, or would be. */
  readonly sessionName: string
  readonly suspended: boolean
  readonly running: boolean
  readonly state:
    | "running"
    | "draining"
    | "blocked"
    | "unknown"
    | "starting"
    | "suspended"
    | "quarantined"
    | "backing off"
    | "stopped"
  readonly sessions: ReadonlyArray<SessionStatus>
  /** Sentences that name the agent or session. */
  readonly signals: ReadonlyArray<string>
}

const UNWATCHED = "no supervisor is watching it"

/** `watched` are the machines that serve the city. What any other last said of a session may no longer be so. */
const sessionStatus = (session: Session, watched: ReadonlySet<string>): SessionStatus => {
  const { id, alias, name, life, ended } = session
  const isUnwatched = life !== undefined && !watched.has(life.host)
  const state = isUnwatched ? "unknown" : stateOf(session)
  const notes: Partial<Record<State, string | undefined>> = {
    unknown: isUnwatched ? UNWATCHED : life?.unknown,
    blocked: life?.blocked?.reason,
    draining: life?.ending?.reason ?? life?.drain?.cause,
    active: life?.current && `last claimed ${life.current}`,
    asleep: ended?.reason,
  }
  return { id, alias, name, state, running: life?.incarnation !== undefined, note: notes[state] }
}

/** The first that any session is in is the agent's. */
const SHOWN: ReadonlyArray<readonly [State, AgentStatus["state"]]> = [
  ["active", "running"],
  ["blocked", "blocked"],
  ["unknown", "unknown"],
  ["creating", "starting"],
  ["draining", "draining"],
]

export const agentStatuses = (
  roster: Roster,
  roll: Roll,
  watched: ReadonlySet<string>,
  now: number,
): Array<AgentStatus> =>
  roster.agents.map((agent) => {
    const { address } = agent
    const sessions = roll.sessions
      .filter(({ template }) => template === address)
      .map((one) => sessionStatus(one, watched))
    const suspended = suspensionOf(roster.city, agent) !== undefined
    const trouble = troubleOf(roll, address)
    const held = trouble && trouble.until > now ? (trouble.quarantined ? "quarantined" : "backing off") : undefined
    const live = SHOWN.find(([state]) => sessions.some((session) => session.state === state))?.[1]
    const stuck = sessions.filter(({ state }) => state === "blocked" || state === "unknown")
    return {
      agent,
      sessionName: sessions[0]?.name ?? sessionNameOf(roster.city, address),
      suspended,
      running: sessions.some(({ running }) => running),
      state: live ?? (suspended ? "suspended" : (held ?? "stopped")),
      sessions,
      signals: [
        ...(trouble && (held || live !== "running") ? [`${address} ${describeTrouble(trouble, now)}`] : []),
        ...stuck.map(({ alias, state, note }) => `${alias} is ${state}: ${note}`),
      ],
    }
  })
