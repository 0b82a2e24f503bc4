// A state is a label, `dimension:value`, of which a bead has one for each dimension. Each change leaves a closed child.
import { Refusal } from "../../base/errors.ts"
import { addBead, idSource } from "../../engine/beads/create.ts"
import { closeBead, updateBead } from "../../engine/beads/update.ts"
import { EdgeType } from "../../engine/edge.ts"
import { commit } from "../../engine/ledger.ts"
import type { Place } from "../config/city.ts"
import { prefixBeside, type Write } from "./write.ts"

export interface StateChange {
  readonly issue_id: string
  readonly dimension: string
  readonly old_value: string | null
  readonly new_value: string
  readonly event_id?: string
  readonly changed: boolean
}

export const stateOf = (labels: ReadonlyArray<string>, dimension: string): string | undefined =>
  labels.find((label) => label.startsWith(`${dimension}:`))?.slice(dimension.length + 1)

export const setState = (place: Place | undefined, id: string, pair: string, reason?: string): Write<StateChange> => {
  const ids = idSource(prefixBeside(place, id))
  return commit((draft) => {
    const [dimension, value] = pair.split(/=(.*)/s)
    if (!dimension || !value) throw new Refusal("invalid_argument", `"${pair}" is not DIMENSION=VALUE.`)
    const { labels, details } = draft.get(id)
    const [label, before] = [`${dimension}:${value}`, stateOf(labels, dimension)]
    const change = { issue_id: id, dimension, old_value: before ?? null, new_value: value }
    const removeLabels = labels.filter((other) => other !== label && other.startsWith(`${dimension}:`))
    if (before === value && removeLabels.length === 0) return { ...change, changed: false }
    updateBead(draft, id, { addLabels: [label], removeLabels })
    const event = addBead(draft, {
      id: ids(draft)(),
      title: `State change: ${dimension} → ${value}`,
      description: [`${dimension} was ${before ?? "not set"}.`, ...(reason ? [`Reason: ${reason}`] : [])].join("\n\n"),
      type: "event",
      priority: 4,
      details: { createdBy: draft.actor, ephemeral: details.ephemeral },
    })
    // Closed before it is linked, so that it is never the last open child of anything.
    closeBead(draft, event.id)
    draft.link({ from: event.id, to: id, type: EdgeType.parentChild })
    return { ...change, event_id: event.id, changed: true }
  })
}
