import * as Effect from "effect/Effect"
import { type GcError, Refusal } from "../base/errors.ts"
import { MERGE_STRATEGIES } from "../city/beads/write.ts"
import { prospects } from "../city/sessions/outcome.ts"
import type { SlingRequest } from "../city/sling/request.ts"
import { type SlingResult, sling as slingWork } from "../city/sling/sling.ts"
import * as argument from "./frontend/argument.ts"
import { type Command, command } from "./frontend/command.ts"
import * as flag from "./frontend/flag.ts"
import { readInput } from "./input.ts"
import { caller, cityWorkspace, creating, reading } from "./layers.ts"
import { oneLine, print, printError, printResult } from "./output.ts"

type Words = Pick<SlingRequest, "target" | "subject">

const fromStdin = (target: string, isAlone: boolean): Effect.Effect<Words, GcError> =>
  Effect.gen(function* () {
    if (!isAlone) return yield* new Refusal("invalid_argument", "--stdin takes only the target, and no --formula")
    const [title = "", description = ""] = (yield* readInput("-")).trim().split(/\r?\n(.*)/s)
    if (title === "") return yield* new Refusal("invalid_argument", "standard input is empty")
    return { target, subject: { kind: "text", title: title.trim(), description: description.trim() } }
  })

const fromArguments = (first: string, second: string | undefined, isFormula: boolean): Words => {
  const word = second ?? first
  return {
    target: second === undefined ? undefined : first,
    subject: isFormula ? { kind: "formula", formula: word } : { kind: "word", word },
  }
}

const asText = (result: SlingResult): ReadonlyArray<string> => {
  const { target, method, formula, beadId, created, routed, workflowId, moleculeId, convoyId, batch } = result
  const run = `${workflowId ? "workflow" : "molecule"} ${workflowId ?? moleculeId} (formula "${formula}")`
  if (!routed) return [`${beadId} is already routed to ${target}${workflowId ? `, as ${run}` : ""}`]
  if (method === "formula") return [`Started ${run} → ${target}`]
  if (batch) return [`Slung ${batch.routed} of ${beadId}'s members → ${target}`]
  return [
    ...(created === undefined ? [] : [oneLine(`Created ${beadId} — "${created}"`)]),
    ...(formula ? [`Attached ${run} to ${beadId}`] : convoyId ? [`Auto-convoy ${convoyId}`] : []),
    `Slung ${beadId} → ${target}`,
  ]
}

const asPreview = ({ target, method, formula, beadId, created, routed, batch }: SlingResult): string => {
  if (!routed) return `${beadId} is already routed to ${target}`
  if (method === "formula") return `Would start formula "${formula}" → ${target}`
  const work = created === undefined ? beadId : oneLine(`a new bead "${created}"`)
  return `Would sling ${batch ? `${batch.routed} of ${work}'s members` : work}${formula ? ` with formula "${formula}"` : ""} → ${target}`
}

const asJson = (result: SlingResult, dryRun: boolean): object => {
  const { target, method, formula, beadId, created, routed, workflowId, moleculeId, convoyId, batch } = result
  // The ids that a dry run made up name nothing.
  const ids = dryRun
    ? { bead_id: created === undefined && method !== "formula" ? beadId : undefined }
    : { bead_id: beadId, workflow_id: workflowId, molecule_id: moleculeId, convoy_id: convoyId }
  return {
    success: true,
    target,
    method,
    formula,
    ...ids,
    routed: routed && !dryRun,
    queued: false,
    dry_run: dryRun,
    warnings: result.warnings.length > 0 ? result.warnings : undefined,
    batch: batch && {
      container_type: "convoy",
      total: batch.routed + batch.idempotent + batch.skipped,
      failed: 0,
      ...batch,
    },
  }
}

export const sling: Command = command({
  summary: "Send a bead, a convoy, some text or a formula to an agent",
  details: "Text becomes a new bead. The target may be left out for a bead whose rig has a default one.",
  examples: [
    "gc sling shop/claude sh-4k2xa",
    'gc sling shop/claude "Fix the login page" --on review',
    "gc sling worker release --formula --var tag=v1.2.0",
    "cat issue.md | gc sling worker --stdin",
  ],
  args: { first: argument.required("target"), second: argument.optional("bead|text|formula") },
  flags: {
    isFormula: flag.boolean("-f, --formula", "Start the formula that the argument names"),
    on: flag.text("--on FORMULA", "Run this formula on the bead or convoy"),
    noFormula: flag.boolean("--no-formula", "Do not use the agent's default formula"),
    vars: flag.pairs("--var KEY=VALUE", "Set a variable of the formula"),
    title: flag.text("-t, --title TEXT", "The title of the formula's root"),
    stdin: flag.boolean("--stdin", "Read the text from standard input: a title, then a description"),
    noConvoy: flag.boolean("--no-convoy", "Do not make a convoy to track the bead"),
    owned: flag.boolean("--owned", "Label that convoy as closed only by its owner"),
    merge: flag.choice("--merge HOW", "Record how the work is merged", MERGE_STRATEGIES),
    reassign: flag.boolean("--reassign", "Take the bead from whoever has it"),
    force: flag.boolean("--force", "Also cross rigs, and cancel a workflow that has the bead"),
    nudge: flag.boolean("--nudge", "No effect: work always wakes its agent"),
    keepGoing: flag.boolean("--keep-going", "Run steps even when what they need has failed"),
    scopeKind: flag.choice("--scope-kind KIND", "Record the workflow's scope", ["city", "rig"]),
    scopeRef: flag.text("--scope-ref NAME", "Record the name of that scope"),
    strict: flag.boolean("--strict", "Fail on warnings about the formula"),
    dryRun: flag.boolean("-n, --dry-run", "Check everything, and write nothing"),
    json: flag.json,
  },
  run: ({ first, second, isFormula, stdin, json, ...options }) =>
    Effect.gen(function* () {
      const workspace = yield* cityWorkspace
      const words = stdin
        ? yield* fromStdin(first, second === undefined && !isFormula)
        : fromArguments(first, second, isFormula)
      const onStore = options.dryRun ? reading : creating
      const slinging = Effect.gen(function* () {
        const slung = yield* slingWork(workspace.place, { ...options, ...words }, caller.actor)
        // The work is slung by now, whatever else the store can or cannot say.
        const outlook = options.dryRun
          ? undefined
          : yield* Effect.orElseSucceed(prospects(slung.target), () => undefined)
        return outlook === undefined ? slung : { ...slung, warnings: [...slung.warnings, `warning: ${outlook}`] }
      })
      const result = yield* onStore(workspace, slinging)
      if (json) return yield* printResult(asJson(result, options.dryRun))
      yield* Effect.forEach(result.warnings, printError)
      return yield* print(options.dryRun ? asPreview(result) : asText(result))
    }),
})
