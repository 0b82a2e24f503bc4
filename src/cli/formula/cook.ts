import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { cook as cookFormula, placeToCook } from "../../city/formulas/cook.ts"
import { prepare } from "../../city/formulas/launch.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { creating, currentWorkspace } from "../layers.ts"
import { print, printError, printResult } from "../output.ts"

export const cook: Command = command({
  summary: "Make a formula's beads, without sending them to an agent",
  details: "With --attach, the formula works on that bead or convoy, which then waits for it.",
  examples: ["gc formula cook release --var tag=v1.2.0", "gc formula cook review --attach mc-4k2xa"],
  args: { formula: argument.required("name|file") },
  flags: {
    vars: flag.pairs("--var KEY=VALUE", "Set a variable"),
    attach: flag.text("--attach ID", "The bead or convoy to work on"),
    title: flag.text("-t, --title TEXT", "The root's title"),
    metadata: flag.pairs("--meta KEY=VALUE", "Set metadata on the root"),
    strict: flag.boolean("--strict", "Fail on warnings"),
    json: flag.json,
  },
  run: ({ formula, vars, attach, title, metadata, strict, json }) =>
    Effect.gen(function* () {
      const workspace = yield* currentWorkspace
      const place = placeToCook(workspace.place, attach)
      const prepared = yield* attempt(() => prepare(place, workspace.home, { formula, vars, strict }))
      const { beads, reused, outerRun } = yield* creating(
        workspace,
        cookFormula(place, prepared, { attach, title, metadata }),
      )

      const { name } = prepared.bundle
      const root = beads[0]!.id
      const created = reused ? 0 : beads.length
      const mapping = beads.map(({ id, step }) => [step.ref === "" ? name : `${name}.${step.ref}`, id] as const)
      if (json) {
        return yield* printResult({
          formula: name,
          mode: attach === undefined ? "cook" : "attach",
          attach_bead_id: attach,
          root_id: root,
          workflow_root_id: outerRun ?? root,
          created,
          id_mapping: Object.fromEntries(mapping),
          warnings: [...prepared.warnings],
        })
      }
      yield* Effect.forEach(prepared.warnings, printError)
      yield* print([
        `Root: ${root}`,
        `Created: ${created}`,
        ...(attach === undefined ? [] : [`Attached: ${attach} waits for ${root}`]),
        ...mapping.map(([ref, id]) => `${ref} -> ${id}`),
      ])
    }),
})
