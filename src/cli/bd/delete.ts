import * as Effect from "effect/Effect"
import { Refusal } from "../../base/errors.ts"
import { commitUnless } from "../../city/rehearse.ts"
import { type Deletion, deleteBeads } from "../../engine/beads/delete.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { currentWorkspace, updating } from "../layers.ts"
import { print, printJson } from "../output.ts"
import { saysYes } from "../terminal.ts"
import { confirm } from "./confirm.ts"
import { dryRun } from "./flags.ts"
import { headline } from "./render.ts"

const erase = (ids: ReadonlyArray<string>, how: Deletion, rehearse: boolean) =>
  Effect.flatMap(currentWorkspace, (workspace) =>
    updating(
      workspace,
      commitUnless(rehearse, (draft) => deleteBeads(draft, ids, how)),
    ),
  )

const preview = (
  beads: ReadonlyArray<{ readonly id: string; readonly title: string }>,
  json: boolean,
): Effect.Effect<void> =>
  json
    ? printJson({ dry_run: true, would_delete: beads.map(({ id }) => id), deleted_count: 0 })
    : print([
        ...beads.map((bead) => `Would delete ${headline(bead)}`),
        "Nothing was deleted. To go ahead, use --force.",
      ])

export const remove: Command = command({
  summary: "Delete beads for good",
  details: "What they blocked is freed. A run is deleted whole, by its root; cancel an unfinished workflow first.",
  examples: ["gc bd delete mc-4k2xa", "gc bd delete mc-4k2xa --cascade --force"],
  args: { ids: argument.oneOrMore("id") },
  flags: {
    force: flag.boolean("-f, --force", "Do it; without this, only say what would go"),
    cascade: flag.boolean("--cascade", "Also delete all that depends on them"),
    rehearse: dryRun,
    json: flag.json,
  },
  run: ({ ids, force, cascade, rehearse, json }) =>
    Effect.gen(function* () {
      const beads = yield* erase(ids, { reach: cascade ? "dependents" : undefined }, rehearse || !force)
      if (rehearse || !force) return yield* preview(beads, json)
      const deleted = ids.length === 1 && !cascade ? ids[0] : beads.map(({ id }) => id)
      return yield* confirm(
        json,
        { deleted, deleted_count: beads.length },
        beads.map((bead) => `✓ Deleted ${headline(bead)}`),
      )
    }),
})

export const burn: Command = command({
  summary: "Delete molecules or wisps with their steps, finished or not",
  examples: ["gc bd mol burn mc-wisp-4k2xa --force"],
  args: { ids: argument.oneOrMore("id") },
  flags: { force: flag.boolean("-f, -y, --force, --yes", "Do not ask first"), rehearse: dryRun, json: flag.json },
  run: ({ ids, force, rehearse, json }) =>
    Effect.gen(function* () {
      const how = { reach: "children", cancel: true } as const
      if (rehearse) return yield* preview(yield* erase(ids, how, true), json)
      // As in Beads, a script that asks for JSON is not asked.
      if (!force && !json) {
        if (!(yield* saysYes(`Delete ${(yield* erase(ids, how, true)).length} bead(s) for good?`)))
          return yield* new Refusal("invalid_argument", "nothing was deleted. To go ahead, use --force.")
      }
      const gone = (yield* erase(ids, how, false)).map(({ id }) => id)
      const result = { molecule_id: ids[0], deleted_ids: gone, deleted_count: gone.length, total_deleted: gone.length }
      return yield* confirm(json, result, `✓ Burned ${ids.join(", ")}: ${gone.length} bead(s) deleted`)
    }),
})
