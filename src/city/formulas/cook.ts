// Making a formula's beads without sending them to anyone.
import type * as Effect from "effect/Effect"
import { type GcError, Refusal } from "../../base/errors.ts"
import type { Metadata } from "../../base/keys.ts"
import { type Bead, type StepBead, isClosed } from "../../engine/bead.ts"
import { idSource } from "../../engine/beads/create.ts"
import { addDependency } from "../../engine/beads/dependencies.ts"
import { updateBead } from "../../engine/beads/update.ts"
import { EdgeType } from "../../engine/edge.ts"
import type { Ledger } from "../../engine/ledger.ts"
import type { Draft } from "../../engine/ledger/draft.ts"
import { type Place, placeOfBead } from "../config/city.ts"
import { commitUnless } from "../rehearse.ts"
import { prefixOf } from "../workspace.ts"
import { type Prepared, launch, workflowsOn } from "./launch.ts"

export interface CookOptions {
  /** A bead that the run works on, and that then waits for it. */
  readonly attach: string | undefined
  readonly title?: string | undefined
  readonly metadata: Metadata
  readonly dryRun?: boolean | undefined
  /** More for the commit that makes it. */
  readonly alongside?: (draft: Draft, root: Bead) => unknown
}

export interface Cooked {
  /** The root first. */
  readonly beads: ReadonlyArray<StepBead>
  /** Whether the same run was already under way on that bead. */
  readonly reused: boolean
  /** The run that the attached bead is a step of, if it is one. */
  readonly outerRun: string | undefined
}

/** A run on a bead belongs in that bead's rig, wherever it is started from. */
export const placeToCook = (place: Place | undefined, attach: string | undefined): Place | undefined =>
  place && attach !== undefined ? placeOfBead(place.city, attach) : place

/** The live workflow that this request would only repeat. Any other on the bead is a conflict. */
const repeated = (draft: Draft, { bundle, vars, form }: Prepared, bead: Bead): Bead | undefined => {
  const [root] = form === "workflow" ? workflowsOn(draft, bead) : []
  if (root === undefined) return undefined
  const { formula, settings } = draft.run(root.id)
  const isAttached = draft.needs(bead.id).some(({ to }) => to === root.id)
  const hasSameVars = Object.entries(vars).every(([name, value]) => settings.vars[name] === value)
  if (isAttached && formula === bundle.name && hasSameVars) return root
  throw new Refusal("conflict", `${bead.id} already has a live workflow: ${root.id} (${formula})`)
}

export const cook = (
  place: Place | undefined,
  prepared: Prepared,
  { attach, title, metadata, dryRun = false, alongside }: CookOptions,
): Effect.Effect<Cooked, GcError, Ledger> => {
  const ids = idSource(prefixOf(place))
  return commitUnless(dryRun, (draft) => {
    const on = attach === undefined ? undefined : draft.get(attach)
    if (on && isClosed(on)) throw new Refusal("closed", `${on.id} is closed, so nothing can be attached to it`)
    const earlier = on && repeated(draft, prepared, on)
    const root = earlier ?? launch(draft, ids(draft), prepared, { on, title, metadata })
    if (earlier && Object.keys(metadata).length > 0) updateBead(draft, root.id, { setMetadata: metadata })
    if (on) addDependency(draft, { from: on.id, to: root.id, type: EdgeType.blocks })
    alongside?.(draft, root)
    return { beads: draft.beadsOfRun(root.id), reused: earlier !== undefined, outerRun: on?.runId ?? undefined }
  })
}
