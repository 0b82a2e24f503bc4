// The one rule by which a worker picks its work, whether that has just become due or has waited in the queue.
import { byUrgency, type Job, type JobFilter } from "../../queue/queue.ts"
import { type Bead, inRun, phaseOf } from "../bead.ts"
import { familyOf, hasLimits, jobOf, newlyQueued } from "../ledger/changes.ts"
import type { Draft } from "../ledger/draft.ts"
import { parkExcess } from "../limiter.ts"
import { type Claim, isLimited, planClaim, SUSPECT_AFTER, takeClaim } from "./claim.ts"

export interface Capacity {
  readonly workerId: string
  readonly room: number
  /** Whether the worker is running nothing. */
  readonly empty: boolean
  /** Jobs in view, most urgent first, and whether the queue has more. */
  readonly jobs: ReadonlyArray<Job>
  readonly more: boolean
  /** Whether a run is this lane's. Another lane's jobs keep their place in the line, and are left to it. */
  readonly isOurs: (family: string) => boolean
  readonly filter: JobFilter
  readonly canDo: (bead: Bead) => boolean
}

export interface Admission {
  readonly claims: ReadonlyArray<Claim>
  /** The backlog's jobs that were claimed, and those that were not: gone, or beyond this worker. */
  readonly claimed: ReadonlySet<Job>
  readonly declined: ReadonlySet<Job>
  /** Skills that this worker turned out to lack. */
  readonly beyond: ReadonlySet<string>
  /** The subjects that a limit had no room for. Their jobs are gone. */
  readonly parked: ReadonlySet<string>
  /** Whether the next in line is a suspect, which waits for the worker to empty. */
  readonly draining: boolean
}

export const matches = (filter: JobFilter, task: string, family: string, subject: string): boolean =>
  filter.tasks.includes(task) && family === (filter.family ?? family) && subject === (filter.subject ?? subject)

export const admit = (
  draft: Draft,
  { workerId, room, empty, jobs: inView, more, isOurs, filter, canDo }: Capacity,
): Admission => {
  const admission = {
    claims: [] as Array<Claim>,
    claimed: new Set<Job>(),
    declined: new Set<Job>(),
    beyond: new Set<string>(),
    parked: new Set<string>(),
    draining: false,
  }
  if (room <= 0) return admission
  const isDue = (bead: Bead): boolean => phaseOf(bead) === "queued" && (bead.deferUntil ?? 0) <= draft.now
  let jobs = inView
  let fresh = newlyQueued(draft)
    .filter(
      (bead) =>
        isDue(bead) && matches(filter, bead.task!, familyOf(bead), bead.id) && canDo(bead) && isOurs(familyOf(bead)),
    )
    .sort(byUrgency)
  // All in view that a limit holds back leaves the queue at once, so that one busy key does not hide the others.
  const limitedJobs = jobs.filter((job) => hasLimits(job) && isOurs(job.family))
  if (limitedJobs.length > 0 || fresh.some(isLimited)) {
    const queued = draft
      .findAll(limitedJobs.map((job) => job.subject))
      .filter((bead) => bead && isDue(bead) && canDo(bead))
    const limited = [...new Set([...(queued as Array<Bead>), ...fresh])].filter(isLimited).sort(byUrgency)
    const parked = (admission.parked = parkExcess(draft, limited))
    for (const job of limitedJobs) if (parked.has(job.subject)) admission.claimed.add(job)
    jobs = jobs.filter((job) => !parked.has(job.subject))
    fresh = fresh.filter((bead) => !parked.has(bead.id))
  }
  const waiting = jobs.slice(0, room)
  // Work that has just become due may not pass more urgent work that lies beyond the part of the queue in view.
  const horizon = more || jobs.length > room ? waiting.at(-1) : undefined
  const line = [...waiting, ...fresh.slice(0, room).filter((bead) => !horizon || bead.priority <= horizon.priority)]
    .sort(byUrgency)
    .slice(0, room)
    .filter((next) => !("subject" in next) || isOurs(next.family))
  const beads = draft.findAll(line.map((next) => ("subject" in next ? next.subject : next.id)))

  const chosen = new Set<Bead>()
  for (const [index, bead] of beads.entries()) {
    const eligible = bead !== undefined && isDue(bead)
    const suspect = eligible && canDo(bead) && bead.lost >= SUSPECT_AFTER
    admission.draining = suspect && (!empty || chosen.size > 0)
    if (admission.draining) break
    const next = line[index]!
    if ("subject" in next) admission[eligible && canDo(bead) ? "claimed" : "declined"].add(next)
    if (eligible && canDo(bead)) chosen.add(bead)
    else if (eligible) admission.beyond.add(jobOf(bead).skill)
    if (suspect) break
  }
  admission.claims = draft.each([...chosen].filter(inRun), (bead) => planClaim(draft, bead, workerId))
  for (const claim of admission.claims) takeClaim(draft, claim)
  return admission
}
