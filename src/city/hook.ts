// How an agent finds its work: what it has in progress, then what is assigned to it, then what is routed to it.
import * as Effect from "effect/Effect"
import { type GcError, Refusal } from "../base/errors.ts"
import { Key, type Metadata } from "../base/keys.ts"
import { type Bead, phaseOf } from "../engine/bead.ts"
import { claimBead, updateBead } from "../engine/beads/update.ts"
import { type Ledger, commit } from "../engine/ledger.ts"
import type { Draft } from "../engine/ledger/draft.ts"
import { readOwn } from "../engine/own.ts"
import { findBeads, listBeads, readyBeads, withStore } from "../engine/read/beads.ts"
import type { Store } from "../engine/store.ts"
import { branchAt } from "./branch.ts"
import type { Caller } from "./caller.ts"
import { type Agent, findAgent, memberAddress, readRoster, suspensionOf } from "./config/agents.ts"
import type { Place } from "./config/city.ts"
import { CENSUS, type Census } from "./sessions/census.ts"
import { putLife, sessionOf } from "./sessions/record.ts"
import { countClaim, sessionIn, type Standing, standingOf } from "./sessions/standing.ts"
import { holdOn } from "./usage/holds.ts"

export interface Claimant {
  readonly agent: Agent
  /** The assignees that mean this claimant. It claims under the first. */
  readonly names: ReadonlyArray<string>
  readonly stamps: Metadata
  readonly life: Caller["life"]
  /** The beads that its own `work_query` has named, which then stand for all that is not yet in progress. */
  readonly named?: ReadonlyArray<string> | undefined
}

export interface Offer {
  readonly bead: Bead
  readonly reason: "existing_assignment" | "ready_assignment" | "claimed"
}

export interface Claim extends Offer {
  /** The other beads of its continuation group, which went with it. */
  readonly continued: ReadonlyArray<string>
}

export const claimantOf = ({ city, rig }: Place, caller: Caller, named: string | undefined, cwd: string): Claimant => {
  const name = named ?? caller.template ?? caller.agent
  if (name === undefined) throw new Refusal("invalid_argument", "name an agent, or set GC_AGENT")
  const agent = findAgent(readRoster(city), name, rig?.name)
  const suspension = suspensionOf(city, agent)
  if (suspension) throw new Refusal("conflict", suspension)
  // The sessions of a pool are told apart by their own names, or by the number in `worker-2`.
  const member = memberAddress(agent, name)
  const isDistinct = agent.isPool || caller.life?.epoch !== undefined
  const names = isDistinct && caller.names.length > 0 ? caller.names : [...caller.names, member]
  const branch = branchAt(cwd)
  return { agent, names, life: caller.life, stamps: { ...caller.stamps, ...(branch && { [Key.workBranch]: branch }) } }
}

export const isOnHold = ({ labels }: Bead): boolean =>
  labels.some((label) => label === "human" || label.startsWith("hold:"))

export const isForAgents = (bead: Bead): boolean => bead.type !== "epic" && !isOnHold(bead)

/** A v1 molecule is never ready, as a whole; the agent that it was slung to takes it all the same. */
export const isMolecule = (bead: Bead): boolean =>
  bead.step?.action.kind === "molecule" && bead.blockers === 0 && ["open", "in_progress"].includes(bead.status)

const isOverBudget = ({ address }: Agent): Effect.Effect<boolean, GcError, Store> =>
  withStore(async (store) =>
    Boolean(holdOn((await readOwn<Census>(store, CENSUS))?.state ?? {}, { agent: address }, Date.now())),
  )

/** Up to `limit` beads of the first kind that there is any of, or `only` of one, leaving out those in `except`. */
export const findWork = (
  { agent, names, named }: Claimant,
  limit: number,
  {
    except = new Set(),
    only,
  }: { readonly except?: ReadonlySet<string>; readonly only?: Offer["reason"] | undefined } = {},
): Effect.Effect<ReadonlyArray<Offer>, GcError, Store> =>
  Effect.gen(function* () {
    const query = { order: "priority", limit, ephemeral: true, where: ({ id }: Bead) => !except.has(id) } as const
    const routed = { ...query, routes: [agent.address] }
    const molecules = (assignees: ReadonlyArray<string>): Effect.Effect<Array<Bead>, GcError, Store> =>
      agent.isPool
        ? Effect.succeed([])
        : listBeads({ ...routed, phases: ["idle"], assignees, where: (bead) => query.where(bead) && isMolecule(bead) })
    const where = (bead: Bead): boolean => query.where(bead) && isForAgents(bead)
    const chosen = (ids: ReadonlyArray<string>) =>
      Effect.map(readyBeads({ ...query, ids, limit: undefined, assignees: ["", ...names, agent.address] }), (beads) =>
        beads.toSorted((a, b) => ids.indexOf(a.id) - ids.indexOf(b.id)).slice(0, limit),
      )
    const sources = [
      ["existing_assignment", listBeads({ ...query, phases: ["claimed"], assignees: names })],
      ["existing_assignment", molecules(names)],
      ...(named
        ? ([["claimed", named.length > 0 ? chosen(named) : Effect.succeed([])]] as const)
        : ([
            ["ready_assignment", readyBeads({ ...query, assignees: [...names, agent.address] })],
            ["claimed", readyBeads({ ...routed, assignees: [""], where })],
            ["claimed", molecules([""])],
          ] as const)),
    ] as const
    for (const [reason, source] of sources) {
      const beads = reason === (only ?? reason) ? yield* source : []
      if (beads.length === 0) continue
      return reason !== "existing_assignment" && (yield* isOverBudget(agent))
        ? []
        : beads.map((bead) => ({ bead, reason }))
    }
    return []
  })

/** Steps that their author put in one group are done by one session, which keeps its context between them. */
export const continueGroup = (draft: Draft, { runId, metadata, assignee }: Bead): Array<string> => {
  if (runId === null || !metadata[Key.continuationGroup]) return []
  const follows = (other: Bead): boolean =>
    other.status === "open" &&
    other.assignee === "" &&
    [Key.continuationGroup, Key.routedTo].every((key) => other.metadata[key] === metadata[key]) &&
    other.step?.action.kind === "work" &&
    other.task === null
  return draft
    .beadsOfRun(runId)
    .filter(follows)
    .map(({ id }) => updateBead(draft, id, { assignee }).id)
}

/** Nothing, if the bead has changed since it was offered. */
const take = (draft: Draft, { agent, names, stamps }: Claimant, offer: Offer): Claim | undefined => {
  const bead = draft.get(offer.bead.id)
  const isSame =
    bead.assignee === offer.bead.assignee && bead.metadata[Key.routedTo] === offer.bead.metadata[Key.routedTo]
  if (!isSame || bead.status !== offer.bead.status || phaseOf(bead) !== phaseOf(offer.bead)) return undefined
  const isStamped = Object.entries(stamps).every(([key, value]) => bead.metadata[key] === value)
  if (bead.status === "in_progress" && isStamped) return { ...offer, bead, continued: [] }

  const assignee = names.includes(bead.assignee) ? bead.assignee : names[0]!
  if (bead.assignee === agent.address && assignee !== bead.assignee) updateBead(draft, bead.id, { assignee })
  const claimed = claimBead(draft, bead.id, assignee, stamps)
  return { ...offer, bead: claimed, continued: continueGroup(draft, claimed) }
}

/** Enough that a loser of a race seldom has to look again. */
const CANDIDATES = 8

export const readStanding = (claimant: Claimant): Effect.Effect<Standing, GcError, Store> =>
  Effect.map(findBeads(claimant.life ? [claimant.life.id] : []), (found) =>
    standingOf(sessionOf([...found.values()][0]), claimant.life),
  )

const takeFirst = (draft: Draft, claimant: Claimant, offers: ReadonlyArray<Offer>): Claim | Standing => {
  const session = sessionIn(draft, claimant.life)
  const standing = standingOf(session, claimant.life)
  if (standing === "stale" || (standing === "draining" && offers[0]!.reason !== "existing_assignment")) return standing
  const claim = offers.reduce<Claim | undefined>((won, offer) => won ?? take(draft, claimant, offer), undefined)
  if (claim) countClaim(draft, session, claim.bead.id)
  return claim ?? "serving"
}

/** With no claim to give, it says how the claimant stands. */
export const claimWork = (claimant: Claimant): Effect.Effect<Claim | Standing, GcError, Store | Ledger> =>
  Effect.gen(function* () {
    const lost = new Set<string>()
    for (;;) {
      const offers = yield* findWork(claimant, CANDIDATES, { except: lost })
      if (offers.length === 0) return yield* readStanding(claimant)
      const claim = yield* commit((draft) => takeFirst(draft, claimant, offers))
      if (claim !== "serving") return claim
      for (const { bead } of offers) lost.add(bead.id)
    }
  })

/** Tells the supervisor that the claimant has found nothing more to do, and can be stopped. */
export const takeLeave = (claimant: Claimant): Effect.Effect<void, GcError, Ledger> =>
  commit((draft) => {
    const session = sessionIn(draft, claimant.life)
    if (session && standingOf(session, claimant.life) !== "stale") putLife(draft, session, { acked: "idle" })
  })
