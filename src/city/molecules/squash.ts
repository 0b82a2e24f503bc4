// A digest is one closed bead that holds what a molecule's completed steps said and gave. The steps stay as they are.
import * as Effect from "effect/Effect"
import { Refusal } from "../../base/errors.ts"
import { Key } from "../../base/keys.ts"
import type { Bead } from "../../engine/bead.ts"
import { createBead, idSource } from "../../engine/beads/create.ts"
import { addDependency } from "../../engine/beads/dependencies.ts"
import { closeBead, updateBead } from "../../engine/beads/update.ts"
import { commit } from "../../engine/ledger.ts"
import { printOutputs, rawOutputsOf } from "../../engine/read/outputs.ts"
import { prefixBeside } from "../beads/write.ts"
import type { Caller } from "../caller.ts"
import type { Place } from "../config/city.ts"
import { type Change, checkNotStale, refreshed } from "./attach.ts"
import { moleculeNamed, nameOf, statusOf, type View } from "./view.ts"

const entry = ({ id, title, details: { closeReason } }: Bead): string =>
  `- ${title} (${id})${closeReason ? `: ${closeReason.replaceAll("\n", "\n  ")}` : ""}`

const outputsOf = ({ root, steps }: View, done: ReadonlyArray<Bead>): string =>
  printOutputs(
    root.runId === null || steps[0]!.id === root.id
      ? done.flatMap(({ id, metadata }) => (metadata[Key.outputJson] ? [[id, metadata[Key.outputJson]!] as const] : []))
      : rawOutputsOf(steps.filter(({ closedAt }) => closedAt !== null)),
  )

/** Squashing again brings the same digest up to date. */
export const squash = (
  place: Place | undefined,
  caller: Caller,
  id: string,
  message: string | undefined,
): Change<{ readonly view: View; readonly digest: Bead; readonly count: number }> =>
  Effect.flatMap(moleculeNamed(caller, id), (earlier) => {
    const ids = idSource(prefixBeside(place, earlier.root.id))
    return commit((draft) => {
      checkNotStale(draft, caller)
      const view = refreshed(draft, earlier)
      const { root, steps } = view
      const done = steps.filter((step) => statusOf(step) === "completed")
      if (done.length === 0) throw new Refusal("conflict", `no step of ${root.id} is completed.`)
      const known = root.metadata[Key.digest] ? draft.find(root.metadata[Key.digest]!) : undefined
      const [subject, ...body] = (message ?? "").trim().split(/\r?\n/)
      const title = subject || known?.title || `Digest of ${nameOf(view)}`
      const heading = `${done.length} of the ${steps.length} steps of ${nameOf(view)} (${root.id}) are completed:`
      const description = [...body, "", heading, "", ...done.map(entry)].join("\n").trim()
      const digest = known ?? createBead(draft, { id: ids(draft)(), title, labels: ["digest"] })
      const setMetadata = { [Key.outputJson]: outputsOf(view, done), [Key.digestOf]: root.id }
      updateBead(draft, digest.id, { title, description, setMetadata })
      if (!known) {
        addDependency(draft, { from: digest.id, to: root.id, type: "related" })
        updateBead(draft, root.id, { setMetadata: { [Key.digest]: digest.id } })
      }
      return { view, digest: closeBead(draft, digest.id, { reason: `Squashed from ${root.id}` }), count: done.length }
    })
  })
