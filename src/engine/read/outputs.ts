import { parseJson } from "../../base/json.ts"
import { Key } from "../../base/keys.ts"
import { isPrelude } from "../control/prelude.ts"
import { hasFailed } from "../flow/close.ts"
import { type Bead, inRun, type StepBead } from "../bead.ts"

/** A step's output as JSON; for a fan-out, that of each item. It is parsed only when someone wants it. */
export type RawOutput = string | ReadonlyArray<string | undefined>

const ownOutput = (bead: StepBead): string | undefined => (hasFailed(bead) ? undefined : bead.metadata[Key.outputJson])

export const rawOutput = (
  bead: StepBead,
  members: (control: StepBead) => ReadonlyArray<StepBead>,
): RawOutput | undefined => {
  if (bead.step.action.kind !== "fanout") return ownOutput(bead)
  if (bead.metadata[Key.spawnedCount] === undefined) return undefined
  // An item's output is that of its last step.
  const items = Array.from<string | undefined>({ length: Number(bead.metadata[Key.spawnedCount]) })
  for (const member of members(bead)) items[member.step.item!] = ownOutput(member)
  return items
}

export const parseOutputs = (raw: ReadonlyArray<readonly [string, RawOutput]>): Record<string, unknown> =>
  Object.fromEntries(
    raw.map(([key, output]) => [
      key,
      typeof output === "string" ? parseJson(output) : output.map((item) => parseJson(item) ?? null),
    ]),
  )

/** The same as one JSON text, with each output as it was written, so that no number loses digits. */
export const printOutputs = (raw: ReadonlyArray<readonly [string, RawOutput]>): string => {
  const valid = (text: string | undefined): string => (parseJson(text) === undefined ? "null" : text!)
  const print = (output: RawOutput): string =>
    typeof output === "string" ? valid(output) : `[${output.map(valid).join(",")}]`
  return `{${raw.map(([key, output]) => `${JSON.stringify(key)}:${print(output)}`).join(",")}}`
}

/** The outputs of the steps that a run's formula lists, by id. */
export const rawOutputsOf = (beads: ReadonlyArray<Bead>): Array<readonly [string, RawOutput]> => {
  const steps = beads.filter(inRun)
  const members = (control: StepBead): Array<StepBead> =>
    steps.filter((bead) => bead.step.owner === control.id).sort((a, b) => a.serial - b.serial)
  const raw: Array<readonly [string, RawOutput]> = []
  for (const bead of steps) {
    const listed = !bead.step.nested && bead.id !== bead.runId && bead.step.action.kind !== "gate" && !isPrelude(bead)
    const output = listed ? rawOutput(bead, members) : undefined
    if (output !== undefined) raw.push([bead.step.ref, output])
  }
  return raw
}
