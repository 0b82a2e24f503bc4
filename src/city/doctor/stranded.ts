// Work that nobody will do unless a person acts. It reads claims and the heads of queues, never history.
import * as Effect from "effect/Effect"
import { attemptPromise } from "../../base/attempt.ts"
import { Key } from "../../base/keys.ts"
import type { Bead } from "../../engine/bead.ts"
import { updateBead } from "../../engine/beads/update.ts"
import { commit } from "../../engine/ledger.ts"
import { beadsOfRun, findBeads, listBeads } from "../../engine/read/beads.ts"
import { Queue } from "../../queue/queue.ts"
import { isForAgents, isMolecule } from "../hook.ts"
import { SET_ASIDE } from "../sessions/lifecycle.ts"
import { readCensus } from "../sessions/read.ts"
import { sessionOf } from "../sessions/record.ts"
import { readyRoutes } from "../storage/inspect.ts"
import { type Check, NEEDS_CONFIG, NEEDS_STORE, verdictOn } from "./check.ts"

/** Of each kind. */
const SHOWN = 20
const HEAD = { order: "priority", limit: SHOWN } as const

const sessionIdOf = ({ metadata }: Bead): string => metadata[Key.sessionId] ?? ""

const misrouted = (routes: ReadonlyArray<string>) =>
  Effect.map(
    routes.length > 0
      ? listBeads({ ...HEAD, phases: ["ready"], routes, assignees: [""], where: isForAgents })
      : Effect.succeed([]),
    (beads) =>
      beads.map(
        ({ id, metadata }) =>
          `${id} is routed to ${metadata[Key.routedTo]}, which is no agent. Add that, or run: gc sling AGENT ${id} --force`,
      ),
  )

const setAside = Effect.map(listBeads({ ...HEAD, phases: ["ready"], labels: [SET_ASIDE] }), (beads) =>
  beads.map(
    ({ id }) => `${id} was set aside for failing its sessions. To retry: gc bd label remove ${id} ${SET_ASIDE}`,
  ),
)

/** No pool is offered a v1 molecule, so one that its session has left stays where it is. */
const orphaned = (pools: ReadonlyArray<string>) =>
  Effect.gen(function* () {
    if (pools.length === 0) return []
    const roots = yield* listBeads({ ...HEAD, phases: ["idle"], routes: pools, assignees: [""], where: isMolecule })
    const left = yield* Effect.filter(roots, ({ id }) =>
      Effect.map(beadsOfRun(id), (steps) => steps.every(({ status }) => status !== "in_progress")),
    )
    return left.map(({ id }) => `${id} is a molecule that its session has left. In another, run: gc mol attach ${id}`)
  })

const unworked = Effect.gen(function* () {
  const queue = yield* Queue
  if ((yield* attemptPromise(() => queue.crew())).length > 0) return []
  const queued = yield* listBeads({ ...HEAD, phases: ["queued"] })
  const held = yield* listBeads({ ...HEAD, phases: ["claimed"], where: ({ holder }) => holder !== null })
  return [...held, ...queued].map(({ id }) => `${id} needs a worker, and none is running. Run: gc start, or gc worker`)
})

/** Claims of sessions that are not open. One that the store never knew may be at work elsewhere, so only `closed` are sure. */
const abandoned = Effect.gen(function* () {
  const claimed = yield* listBeads({ order: "priority", phases: ["claimed"], where: (bead) => !!sessionIdOf(bead) })
  const open = new Set((yield* readCensus).sessions.map(({ id }) => id))
  const all = claimed.filter((bead) => bead.holder === null && !open.has(sessionIdOf(bead)))
  const known = yield* findBeads([...new Set(all.map(sessionIdOf))])
  return { all, closed: all.filter((bead) => sessionOf(known.get(sessionIdOf(bead)))?.closed) }
})

const release = (beads: ReadonlyArray<Bead>) =>
  commit((draft) => {
    for (const [at, now] of draft.findAll(beads.map(({ id }) => id)).entries())
      if (now?.status === "in_progress" && sessionIdOf(now) === sessionIdOf(beads[at]!))
        updateBead(draft, now.id, { status: "open", assignee: "" })
  })

export const strandedWork: Check = {
  name: "stranded-work",
  description: "No work waits for an agent, a session or a worker that is not there",
  advice: "Run the command beside each bead.",
  run: ({ roster, status, workspace, reading, updating }) =>
    Effect.gen(function* () {
      if (!roster) return NEEDS_CONFIG
      if ((yield* status).store === undefined) return NEEDS_STORE
      const found = yield* workspace
      const known = new Set(["", "human", ...roster.agents.map(({ address }) => address)])
      const routes = (yield* readyRoutes(found)).filter((route) => !known.has(route))
      const pools = roster.agents.flatMap(({ address, isPool }) => (isPool ? address : []))
      const [claims, ...others] = yield* reading(
        found,
        Effect.all([abandoned, misrouted(routes), orphaned(pools), setAside, unworked]),
      )
      const left = claims.all
        .slice(0, SHOWN)
        .map(
          (bead) =>
            `${bead.id} is claimed by session ${sessionIdOf(bead)}, which is not open. Run: gc bd update ${bead.id} --status=open --assignee=`,
        )
      const fix = claims.closed.length > 0 ? updating(found, release(claims.closed)) : undefined
      return { ...verdictOn([...left, ...others.flat()], "warning", "none"), fix }
    }),
}
