import * as Effect from "effect/Effect"
import { parseJson } from "../../base/json.ts"
import { Key } from "../../base/keys.ts"
import * as attachment from "../../city/molecules/attach.ts"
import { burn as burnMolecule } from "../../city/molecules/burn.ts"
import { squash as squashMolecule } from "../../city/molecules/squash.ts"
import { finishStep } from "../../city/molecules/step.ts"
import { moleculeNamed, nameOf, statusOf } from "../../city/molecules/view.ts"
import { isClosed } from "../../engine/bead.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { caller, currentWorkspace, reading, updating } from "../layers.ts"
import { print, printResult } from "../output.ts"
import { confirm } from "../terminal.ts"
import { nextLines, stepJson, stepLine, summaryOf } from "./render.ts"

const done = command({
  summary: "Finish the step that you are on, and take the next",
  examples: ['gc mol step done --message "All endpoints migrated"', `gc mol step done --output '{"files":47}'`],
  args: { id: argument.optional("step|molecule") },
  flags: {
    message: flag.text("-m, --message TEXT", "What was done"),
    output: flag.text("--output DATA", "The step's output, for later steps: JSON, or else text"),
    skipNext: flag.boolean("--skip-next", "Also skip the next step, unless a check, gate or command is involved"),
    json: flag.json,
  },
  run: ({ json, ...completion }) =>
    Effect.gen(function* () {
      const { view, skipped, next, ...result } = yield* updating(
        yield* currentWorkspace,
        finishStep(caller, completion),
      )
      const steps = { step: stepJson(result.done), skipped: skipped && stepJson(skipped), next: next && stepJson(next) }
      const passed = skipped ? [`Skipped ${stepLine(skipped)}`] : []
      yield* json
        ? printResult({ ...summaryOf(view), ...steps })
        : print([`Closed ${stepLine(result.done)}`, ...passed, ...nextLines(view, next)])
    }),
})

export const step: Command = command({ summary: "Act on the current step", subcommands: { done: async () => done } })

export const attach: Command = command({
  summary: "Join a molecule, and take its first free step",
  examples: ["gc mol attach mc-4k2xa"],
  args: { id: argument.required("molecule") },
  flags: { json: flag.json },
  run: ({ id, json }) =>
    Effect.gen(function* () {
      const { view, step: taken } = yield* updating(yield* currentWorkspace, attachment.attach(caller, id))
      yield* json
        ? printResult({ ...summaryOf(view), step: taken && stepJson(taken) })
        : print([`Attached ${caller.actor} to ${view.root.id}.`, ...nextLines(view, taken)])
    }),
})

export const detach: Command = command({
  summary: "Leave a molecule, and give your steps back",
  examples: ["gc mol detach"],
  args: { id: argument.optional("molecule") },
  flags: { json: flag.json },
  run: ({ id, json }) =>
    Effect.gen(function* () {
      const { view, released } = yield* updating(yield* currentWorkspace, attachment.detach(caller, id))
      const given = released.length > 0 ? `, and gave back ${released.join(", ")}` : ""
      yield* json
        ? printResult({ ...summaryOf(view), released })
        : print(`Detached ${caller.actor} from ${view.root.id}${given}.`)
    }),
})

export const burn: Command = command({
  summary: "Cancel a molecule's unfinished steps",
  details: "Completed steps are kept. To delete a molecule's beads, use gc bd mol burn.",
  examples: ["gc mol burn mc-4k2xa --force"],
  args: { id: argument.required("molecule") },
  flags: { force: flag.boolean("-f, --force", "Do not ask"), json: flag.json },
  run: ({ id, force, json }) =>
    Effect.gen(function* () {
      const workspace = yield* currentWorkspace
      const found = yield* reading(workspace, moleculeNamed(caller, id))
      const open = found.steps.filter((one) => !isClosed(one)).length
      const question = `Cancel the ${open} unfinished step(s) of ${nameOf(found)} (${found.root.id})?`
      yield* confirm(question, force || isClosed(found.root))
      const view = yield* updating(workspace, burnMolecule(caller, found))
      const canceled = view.steps.filter((one) => statusOf(one) === "canceled").length
      const rest = isClosed(view.root) ? "" : " It closes after its teardown."
      yield* json
        ? printResult({ ...summaryOf(view), canceled })
        : print(`Burned ${view.root.id}: ${canceled} step(s) canceled.${rest}`)
    }),
})

export const squash: Command = command({
  summary: "Gather the notes and outputs of a molecule's completed steps in one bead",
  examples: ['gc mol squash mc-4k2xa --message "Complete auth refactor"'],
  args: { id: argument.required("molecule") },
  flags: { message: flag.text("-m, --message TEXT", "The bead's title, and then its first lines"), json: flag.json },
  run: ({ id, message, json }) =>
    Effect.gen(function* () {
      const workspace = yield* currentWorkspace
      const { view, digest, count } = yield* updating(workspace, squashMolecule(workspace.place, caller, id, message))
      const outputs = parseJson(digest.metadata[Key.outputJson])
      yield* json
        ? printResult({ ...summaryOf(view), digest_id: digest.id, squashed: count, outputs })
        : print(`Squashed ${count} step(s) of ${view.root.id} into ${stepLine(digest)}`)
    }),
})
