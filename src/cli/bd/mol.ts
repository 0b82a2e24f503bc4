import * as Effect from "effect/Effect"
import { beadsJson } from "../../city/beads/json.ts"
import { moleculesOf, type PositionJson, positionJson, readMolecule } from "../../city/beads/molecules.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { caller, currentWorkspace, reading } from "../layers.ts"
import { columns, oneLine, print, printJson } from "../output.ts"
import { beadTable, headline } from "./render.ts"

const title = ({ molecule_id, molecule_title }: PositionJson): string =>
  headline({ id: molecule_id, title: molecule_title })

const positionText = (position: PositionJson): string =>
  [
    title(position),
    ...columns(position.steps.map(({ status, issue }) => [`  [${status}]`, issue.id, issue.title])),
    position.total === 0
      ? "It has no step beads. If it came from a formula, read the steps with gc bd formula show."
      : `Progress: ${position.completed}/${position.total} steps complete`,
    ...(position.next_step ? [`Next ready: ${headline(position.next_step)}`] : []),
  ].join("\n")

const current = command({
  summary: "Show how far a molecule has got, and which step is next",
  details: "Without an id, shows the molecules that you are working in.",
  examples: ["gc bd mol current mc-4k2xa"],
  args: { id: argument.optional("id") },
  flags: { who: flag.text("--for NAME", "Show the molecules that NAME is working in"), json: flag.json },
  run: ({ id, who, json }) =>
    Effect.gen(function* () {
      const names = who ? [who] : [caller.actor, ...caller.names, ...(caller.agent ? [caller.agent] : [])]
      const found = id === undefined ? moleculesOf(names) : Effect.map(readMolecule(id), (one) => [one])
      const positions = (yield* reading(yield* currentWorkspace, found)).map(positionJson)
      const text = positions.map(positionText).join("\n\n") || oneLine(`${names[0]} is working in no molecule.`)
      yield* json ? printJson(positions) : print(text)
    }),
})

const progress = command({
  summary: "Count a molecule's finished steps",
  examples: ["gc bd mol progress mc-4k2xa"],
  args: { id: argument.required("id") },
  flags: { json: flag.json },
  run: ({ id, json }) =>
    Effect.gen(function* () {
      const position = positionJson(yield* reading(yield* currentWorkspace, readMolecule(id)))
      const { molecule_id, molecule_title, total, completed, steps, current_step } = position
      const percent = total === 0 ? 0 : (100 * completed) / total
      const active = {
        in_progress: steps.filter((step) => step.is_current).length,
        current_step_id: current_step?.id ?? "",
      }
      yield* json
        ? printJson({ molecule_id, molecule_title, total, completed, percent, ...active })
        : print([
            title(position),
            `Progress: ${completed} / ${total} (${Math.floor(percent)}%)`,
            ...(current_step ? [`Current step: ${headline(current_step)}`] : []),
          ])
    }),
})

const show = command({
  summary: "Show a molecule's beads",
  examples: ["gc bd mol show mc-4k2xa --json"],
  args: { id: argument.required("id") },
  flags: { json: flag.json },
  run: ({ id, json }) =>
    Effect.gen(function* () {
      const found = Effect.flatMap(readMolecule(id), ({ root, steps }) => beadsJson([root, ...steps]))
      const issues = yield* reading(yield* currentWorkspace, found)
      const dependencies = issues.flatMap((bead) => bead.dependencies ?? [])
      yield* json ? printJson({ root: issues[0], issues, dependencies }) : print(beadTable(issues))
    }),
})

export const mol: Command = command({
  summary: "Make, follow and delete molecules and wisps",
  subcommands: {
    wisp: async () => (await import("./wisp.ts")).wisp,
    burn: async () => (await import("./delete.ts")).burn,
    current: async () => current,
    progress: async () => progress,
    show: async () => show,
  },
})
