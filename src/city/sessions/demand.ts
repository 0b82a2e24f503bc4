// The work that waits for a city's agents. It is what `gc hook` would offer them, read for all of them at once.
import * as Effect from "effect/Effect"
import { parseDuration } from "../../base/duration.ts"
import type { GcError } from "../../base/errors.ts"
import { Key } from "../../base/keys.ts"
import type { Bead } from "../../engine/bead.ts"
import { isMessage } from "../../engine/mail.ts"
import { listBeads, readyBeads } from "../../engine/read/beads.ts"
import type { Store } from "../../engine/store.ts"
import { isForAgents, isMolecule } from "../hook.ts"
import { namesOf, type Session } from "./record.ts"
import type { Rules } from "./rules.ts"
import { addressableSeats, type Demand } from "./staffing.ts"

type Read<A> = Effect.Effect<A, GcError, Store>

/** Of a bead in progress. */
export interface Timing {
  readonly startedAt: number
  /** Its own deadline, which beats its agent's. */
  readonly limitMs: number | undefined
}

export interface Work extends Demand {
  /** By bead. */
  readonly timings: ReadonlyMap<string, Timing>
  /** By assignee: when a bead that it has claimed was last written to. */
  readonly touchedAt: ReadonlyMap<string, number>
  /** When the first deferred bead becomes ready. */
  readonly until: number
}

/** No pool grows by more than this before the store is read again. */
const PAGE = 100

const routeOf = ({ metadata }: Bead): string => metadata[Key.routedTo] ?? ""
const assigneeOf = ({ assignee }: Bead): string => assignee

const timingOf = ({ details, metadata }: Bead): Timing => ({
  startedAt: details.startedAt ?? 0,
  limitMs: parseDuration(metadata[Key.deadline] ?? "") || undefined,
})

const idsBy = (beads: ReadonlyArray<Bead>, keyOf: (bead: Bead) => string): Map<string, Array<string>> => {
  const groups = new Map<string, Array<string>>()
  for (const bead of beads) groups.set(keyOf(bead), [...(groups.get(keyOf(bead)) ?? []), bead.id])
  return groups
}

/** The head of each key's line. A long line is read by itself, so that it hides no other. */
const heads = (
  keys: ReadonlyArray<string>,
  keyOf: (bead: Bead) => string,
  read: (keys: ReadonlyArray<string>) => Read<Array<Bead>>,
): Read<Array<Bead>> =>
  Effect.gen(function* () {
    const page = keys.length > 0 ? yield* read(keys) : []
    if (page.length < PAGE || keys.length === 1) return page
    const [longest] = [...idsBy(page, keyOf)].toSorted((a, b) => b[1].length - a[1].length)[0]!
    const others = keys.filter((key) => key !== longest)
    return others.length === keys.length ? page : [...(yield* read([longest])), ...(yield* heads(others, keyOf, read))]
  })

export const readWork = (rules: Rules, sessions: ReadonlyArray<Session>): Read<Work> =>
  Effect.gen(function* () {
    const policies = [...rules.agents.values()]
    const agents = policies.map(({ address }) => address)
    const seats = policies
      .flatMap(addressableSeats)
      .flatMap(({ origin, alias, name }) => (origin === "pool" ? alias : [alias, name]))
    const names = [...new Set([...agents, ...seats, ...sessions.flatMap(namesOf)])]
    let until = Infinity
    const deferred = (time: number): void => void (until = Math.min(until, time))
    const query = { order: "priority", limit: PAGE, ephemeral: true, deferred } as const
    const lone = policies.flatMap(({ address, seat }) => (seat ? [] : address))
    const routed = yield* heads(agents, routeOf, (routes) =>
      readyBeads({ ...query, routes, assignees: [""], where: isForAgents }),
    )
    const assigned = yield* heads(names, assigneeOf, (assignees) => readyBeads({ ...query, assignees }))
    const claimed =
      names.length > 0 ? yield* listBeads({ order: "priority", phases: ["claimed"], assignees: names }) : []
    const molecules =
      lone.length > 0
        ? yield* listBeads({
            order: "priority",
            phases: ["idle"],
            routes: lone,
            types: ["molecule"],
            where: isMolecule,
          })
        : []
    const taken = (status: Bead["status"]) => molecules.filter((bead) => bead.assignee !== "" && bead.status === status)
    const held = [...claimed, ...taken("in_progress")]
    return {
      shared: idsBy([...routed, ...molecules.filter(({ assignee }) => assignee === "")], routeOf),
      ready: idsBy([...assigned, ...taken("open")], assigneeOf),
      claimed: idsBy(held, assigneeOf),
      touchedAt: new Map(held.toSorted((a, b) => a.updatedAt - b.updatedAt).map((b) => [b.assignee, b.updatedAt])),
      timings: new Map(claimed.map((bead) => [bead.id, timingOf(bead)])),
      until,
    }
  })

/** The open work that would be left with a session when its life ends. */
export const assignedTo = (session: Session): Read<Array<Bead>> =>
  listBeads({
    order: "priority",
    phases: ["claimed", "ready", "idle", "parked"],
    assignees: namesOf(session),
    where: (bead) =>
      !isMessage(bead) &&
      bead.task === null &&
      (session.origin !== "named" || bead.status === "in_progress" || bead.assignee !== session.alias),
  })
