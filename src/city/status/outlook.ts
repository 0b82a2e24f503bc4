// What starting a city would do, from its config alone.
import { isGcError } from "../../base/errors.ts"
import type { Agent, Roster } from "../config/agents.ts"
import { planLaunch } from "../launch/index.ts"
import { type Policy, readRules } from "../sessions/rules.ts"
import { defaultStore } from "../workspace.ts"

export interface Outlook {
  readonly address: string
  /** How many sessions it has with no work to do. */
  readonly atOnce: number
  /** In words. */
  readonly plan: string
  /** Why a session of it could not start. */
  readonly problem: string | undefined
}

const atOnceOf = ({ suspension, absence, named, min, max }: Policy): number =>
  (suspension ?? absence) ? 0 : Math.min(max, Math.max(min, named.filter(({ always }) => always).length))

const planOf = ({ suspension, absence, max }: Policy, atOnce: number): string => {
  const limit = max > Math.max(atOnce, 1) && max < Infinity ? `, up to ${max}` : ""
  if (suspension ?? absence) return `stays stopped: ${suspension ?? absence}`
  if (max === 0) return "stays stopped: max_active_sessions is 0"
  return atOnce > 0
    ? `starts ${atOnce} session${atOnce > 1 ? "s" : ""} at once${limit}`
    : `starts when it has work${limit}`
}

const problemOf = (roster: Roster, agent: Agent, env: NodeJS.ProcessEnv): string | undefined => {
  const store = defaultStore(roster.city.path)
  const seat = { id: "", name: agent.name, alias: agent.address, epoch: 1, conversation: undefined, trigger: undefined }
  try {
    return void planLaunch(roster, agent, { ...seat, origin: "pool", store }, env)
  } catch (error) {
    if (isGcError(error)) return error.message
    throw error
  }
}

export const outlook = (roster: Roster, env: NodeJS.ProcessEnv): Array<Outlook> => {
  const { agents } = readRules(roster, () => "")
  return roster.agents.map((agent) => {
    const policy = agents.get(agent.address)!
    const problem = (policy.suspension ?? policy.absence) ? undefined : problemOf(roster, agent, env)
    const atOnce = atOnceOf(policy)
    return { address: agent.address, atOnce, plan: planOf(policy, atOnce), problem }
  })
}

/** A sentence for each problem. One missing program is the same problem for many agents. */
export const unfitAgents = (agents: ReadonlyArray<Outlook>): Array<string> =>
  [...new Set(agents.flatMap(({ problem }) => problem ?? []))].map((problem) => {
    const names = agents.flatMap((agent) => (agent.problem === problem ? agent.address : []))
    return `${names.join(", ")} cannot start: ${problem}`
  })
