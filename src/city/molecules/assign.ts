// A formula that an agent starts for itself.
import * as Effect from "effect/Effect"
import { Key } from "../../base/keys.ts"
import { updateBead } from "../../engine/beads/update.ts"
import type { Draft } from "../../engine/ledger/draft.ts"
import type { Bead } from "../../engine/bead.ts"
import { EdgeType } from "../../engine/edge.ts"
import type { Caller } from "../caller.ts"
import type { Agent } from "../config/agents.ts"
import type { Place } from "../config/city.ts"
import { cook } from "../formulas/cook.ts"
import type { Prepared } from "../formulas/launch.ts"
import { type Change, join, type Joined, refreshed } from "./attach.ts"
import { namesOf } from "./view.ts"

/** A workflow's steps were routed as they were made. A v1 formula's root is itself the work. */
const assignRun = (draft: Draft, caller: Caller, agent: Agent, root: Bead): Joined => {
  const kind = root.step?.action.kind
  const status = kind === "molecule" ? "in_progress" : undefined
  if (kind !== "workflow")
    updateBead(draft, root.id, { status, assignee: namesOf(caller)[0], setMetadata: { [Key.routedTo]: agent.address } })
  const childrenOf = ({ id }: Bead): [string, Array<string>] => [
    id,
    draft.dependents(id).flatMap(({ from, type }) => (type === EdgeType.parentChild ? from : [])),
  ]
  const epics = draft.beadsOfRun(root.id).filter(({ type }) => type === "epic")
  return join(
    draft,
    caller,
    refreshed(draft, { root, steps: [], children: new Map(epics.map(childrenOf)), joined: true }),
  )
}

/** The run is made, and its first step claimed, in one commit. `prepared` must have the agent as its fallback. */
export const runForSelf = (
  place: Place,
  caller: Caller,
  agent: Agent,
  prepared: Prepared,
  attach: string | undefined,
): Change<Joined> =>
  Effect.suspend(() => {
    let joined: Joined
    const alongside = (draft: Draft, root: Bead): Joined => (joined = assignRun(draft, caller, agent, root))
    return Effect.map(cook(place, prepared, { attach, metadata: {}, alongside }), () => joined)
  })
