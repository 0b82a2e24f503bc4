import { parseJson } from "../../base/json.ts"
import { Key } from "../../base/keys.ts"
import { nameOf, statusOf, type View } from "../../city/molecules/view.ts"
import { type Bead, isClosed } from "../../engine/bead.ts"
import { oneLine } from "../output.ts"

export const stepJson = (bead: Bead): object => ({
  id: bead.id,
  ref: bead.step?.ref,
  title: bead.title,
  status: statusOf(bead),
  agent: bead.assignee || undefined,
  message: bead.details.closeReason,
  output: parseJson(bead.metadata[Key.outputJson]),
})

interface Summary {
  readonly molecule_id: string
  readonly molecule: string
  readonly status: string
  /** Those that have ended, in whatever way. */
  readonly done: number
  readonly total: number
}

export const summaryOf = (view: View): Summary => ({
  molecule_id: view.root.id,
  molecule: nameOf(view),
  status: isClosed(view.root) ? statusOf(view.root) : "in_progress",
  done: view.steps.filter(isClosed).length,
  total: view.steps.length,
})

export const summaryLines = (view: View): Array<string> => {
  const { molecule_id, molecule, status, done, total } = summaryOf(view)
  return [oneLine(`Molecule: ${molecule} (${molecule_id})`), `Status: ${status}`, `Progress: ${done}/${total} steps`]
}

export const stepLine = ({ id, title }: Bead): string => oneLine(`${id}: ${title}`)

/** What to do now. */
export const nextLines = (view: View, step: Bead | undefined): Array<string> => {
  if (step) return [`Current step: ${stepLine(step)}`, ...(step.description ? ["", step.description] : [])]
  const { molecule_id, status } = summaryOf(view)
  return [status === "in_progress" ? `No step of ${molecule_id} is free for you now.` : `${molecule_id} is ${status}.`]
}
