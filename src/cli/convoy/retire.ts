import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { type GcError, Refusal } from "../../base/errors.ts"
import * as retire from "../../city/convoys/retire.ts"
import { checkStoreRef } from "../../city/store-ref.ts"
import type { Workspace } from "../../city/workspace.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, command, type Globals } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { currentWorkspace, updating } from "../layers.ts"
import { print } from "../output.ts"

const erase = flag.boolean("--delete", "Delete its beads too")
const storeRef = flag.text("--store-ref REF", "Refuse unless the bead is in city:NAME or rig:NAME")

const workspaceOf = (id: string, ref: string | undefined): Effect.Effect<Workspace, GcError, Globals> =>
  Effect.tap(currentWorkspace, ({ place }) => attempt(() => ref && checkStoreRef(place, ref, id)))

export const remove: Command = command({
  summary: "End a workflow at once, without its teardown",
  details: "Without --force it only says what it would do.",
  examples: ["gc convoy delete mc-4k2xa --force --delete"],
  args: { id: argument.required("workflow") },
  flags: { apply: flag.boolean("-f, --force", "Do it"), erase },
  run: ({ id, ...how }) =>
    Effect.gen(function* () {
      const { beads, open } = yield* updating(yield* currentWorkspace, retire.retireWorkflow(id, how))
      const what = how.erase ? `the ${beads} bead(s) of workflow ${id}` : `${open} open bead(s) of workflow ${id}`
      yield* print(
        how.apply
          ? `${how.erase ? "Deleted" : "Closed"} ${what}`
          : `Would ${how.erase ? "delete" : "close"} ${what}. Add --force.`,
      )
    }),
})

export const deleteSource: Command = command({
  summary: "End the workflows that work on a bead, without their teardown",
  details: "Without --apply it only says what it would do.",
  examples: ["gc convoy delete-source mc-4k2xa --apply"],
  args: { id: argument.required("id") },
  flags: { apply: flag.boolean("--apply", "Do it"), erase, storeRef },
  run: ({ id, storeRef: ref, ...how }) =>
    Effect.gen(function* () {
      if (how.erase && !how.apply) return yield* new Refusal("invalid_argument", "--delete needs --apply")
      const { roots, beads, open } = yield* updating(yield* workspaceOf(id, ref), retire.retireSource(id, how))
      const result = roots.length === 0 ? "already_clean" : how.apply ? "cleaned" : "preview"
      const counts = `matched_roots=${roots.length} matched_beads=${beads} closed=${how.apply ? open : 0} deleted=${how.erase ? beads : 0}`
      return yield* print(
        `result=${result} source_bead_id=${id} ${counts}${roots.length > 0 ? ` roots=${roots.join(",")}` : ""}`,
      )
    }),
})

export const reopenSource: Command = command({
  summary: "Make a bead open and unassigned again, after its workflows have ended",
  examples: ["gc convoy reopen-source mc-4k2xa"],
  args: { id: argument.required("id") },
  flags: { storeRef },
  run: ({ id, storeRef: ref }) =>
    Effect.gen(function* () {
      yield* updating(yield* workspaceOf(id, ref), retire.reopenSource(id))
      yield* print(`result=reopened source_bead_id=${id}`)
    }),
})
