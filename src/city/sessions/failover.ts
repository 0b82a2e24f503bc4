// Moving an agent to its fallback provider while its own is out of quota, and back.
import type { Outages } from "./census.ts"
import type { Life } from "./record.ts"
import type { Policy } from "./rules.ts"
import { end, isFresh, LOOK, type Rule, type Turn } from "./turn.ts"

const endOf = (outages: Outages | undefined, provider: string): number =>
  outages && Object.hasOwn(outages, provider) ? outages[provider]! : 0

/** The provider to start a session on, if that is not the agent's own. */
export const standInFor = ({ failover }: Policy, outages: Outages | undefined, now: number): string | undefined =>
  failover && endOf(outages, failover.from) > now ? failover.to : undefined

/** A session on the fallback is renewed once this is so. */
export const mayReturn = ({ life, policy, outages, due }: Turn): boolean =>
  life.standIn !== undefined && (life.standIn !== policy?.failover?.to || due(endOf(outages, policy.failover.from)))

const isOutOfQuota = ({ blocked }: Life): boolean => blocked?.reason === "quota"

/** It restarts with a new conversation and the same work, and that is nobody's failure. With both out, it stays blocked. */
export const failover: Rule = (turn) => {
  const { life, policy, sight, now } = turn
  if (!isOutOfQuota(life) || sight?.state !== "running" || sight.reading.kind !== "blocked") return undefined
  if (life.standIn !== undefined)
    return mayReturn(turn) ? end(`${life.standIn} is out of quota too`, "fresh") : undefined
  if (!policy?.failover || policy.suspension || life.drain?.cause === "operator") return undefined
  if (!isFresh(turn)) return LOOK
  const { from, to, waitMs } = policy.failover
  const outage = { provider: from, until: sight.resetsAt ?? now + waitMs }
  const reason = `${from} is out of quota, so ${to} stands in until ${new Date(outage.until).toISOString()}`
  return end(reason, "fresh", { event: "session.failed_over", outage })
}
