import * as Effect from "effect/Effect"
import * as write from "../../city/convoys/write.ts"
import { isActive } from "../../city/workspace.ts"
import { isClosed } from "../../engine/bead.ts"
import { headline } from "../bd/render.ts"
import * as argument from "../frontend/argument.ts"
import { type Action, type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { currentWorkspace, updating } from "../layers.ts"
import { print, printResult } from "../output.ts"

const report = (json: boolean, action: string, fields: object, text: string | ReadonlyArray<string>): Action =>
  json ? printResult({ command: `convoy.${action}`, action, ...fields }) : print(text)

const id = argument.required("convoy")

export const add: Command = command({
  summary: "Have a convoy track one more bead",
  examples: ["gc convoy add mc-4k2xa mc-9q1zz"],
  args: { id, member: argument.required("id") },
  flags: { json: flag.json },
  run: ({ id: convoy, member, json }) =>
    Effect.gen(function* () {
      yield* updating(yield* currentWorkspace, write.addMember(convoy, member))
      return yield* report(
        json,
        "add",
        { convoy_id: convoy, issue_ids: [member] },
        `Added ${member} to convoy ${convoy}`,
      )
    }),
})

export const target: Command = command({
  summary: "Set the branch that a convoy's work is for",
  examples: ["gc convoy target mc-4k2xa integration/checkout"],
  args: { id, branch: argument.required("branch") },
  flags: { json: flag.json },
  run: ({ id: convoy, branch, json }) =>
    Effect.gen(function* () {
      yield* updating(yield* currentWorkspace, write.setTarget(convoy, branch))
      return yield* report(
        json,
        "target",
        { convoy_id: convoy, target: branch },
        `Set target of convoy ${convoy} to ${branch}`,
      )
    }),
})

export const close: Command = command({
  summary: "Close a convoy, whatever its members are doing",
  examples: ["gc convoy close mc-4k2xa"],
  args: { id },
  flags: { json: flag.json },
  run: ({ id: convoy, json }) =>
    Effect.gen(function* () {
      const closed = yield* updating(yield* currentWorkspace, write.closeConvoy(convoy))
      return yield* report(json, "close", { convoy_id: convoy }, `Closed convoy ${headline(closed)}`)
    }),
})

export const land: Command = command({
  summary: "Close an owned convoy whose members are closed",
  examples: ["gc convoy land mc-4k2xa --dry-run"],
  args: { id },
  flags: {
    force: flag.boolean("--force", "Even if some are open"),
    dryRun: flag.boolean("--dry-run", "Check, and change nothing"),
    json: flag.json,
  },
  run: ({ id: convoyId, json, ...how }) =>
    Effect.gen(function* () {
      const { convoy, total, open } = yield* updating(yield* currentWorkspace, write.land(convoyId, how))
      const counts = { total_children: total, open_children: open, dry_run: how.dryRun, forced: how.force }
      const fields = {
        convoy_id: convoyId,
        title: convoy.title,
        ...counts,
        already_closed: isClosed(convoy),
        notify: convoy.metadata["convoy.notify"],
      }
      const verb = isClosed(convoy) ? "Already landed" : how.dryRun ? "Would land" : "Landed"
      return yield* report(json, "land", fields, `${verb} convoy ${headline(convoy)}`)
    }),
})

export const check: Command = command({
  summary: "Close the convoys whose members are all closed",
  details: "A convoy closes with its last member, so this finds only those that were imported or made complete.",
  examples: ["gc convoy check"],
  flags: { json: flag.json },
  run: ({ json }) =>
    Effect.gen(function* () {
      const workspace = yield* currentWorkspace
      const closed = yield* updating(
        workspace,
        write.closeComplete((convoy) => isActive(workspace.place, convoy)),
      )
      const lines = [
        ...closed.map((convoy) => `Closed convoy ${headline(convoy)}`),
        `${closed.length} convoy(s) closed`,
      ]
      return yield* report(json, "check", { closed: closed.length }, lines)
    }),
})
