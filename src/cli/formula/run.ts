import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { formatDuration } from "../../base/duration.ts"
import { Refusal } from "../../base/errors.ts"
import { type Agent, findAgent, readRoster } from "../../city/config/agents.ts"
import { cook, placeToCook } from "../../city/formulas/cook.ts"
import { type Begun, begin, seeThrough } from "../../city/formulas/foreground.ts"
import { prepare, type Prepared } from "../../city/formulas/launch.ts"
import type { Place } from "../../city/config/city.ts"
import type { Workspace } from "../../city/workspace.ts"
import type { Bead, StepBead } from "../../engine/bead.ts"
import { outputsOf, summarize } from "../../engine/read/summary.ts"
import * as argument from "../frontend/argument.ts"
import { type Action, type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { anyWorkspace, caller, creating, reading, updating } from "../layers.ts"
import { columns, oneLine, print, printError, printResult } from "../output.ts"
import { stepJson } from "../run/step.ts"
import { makeProgress } from "./progress.ts"

const preview = (formula: string, [, ...beads]: ReadonlyArray<StepBead>, json: boolean): Action => {
  const steps = beads.map(({ step: { ref, action }, title }) => {
    const command = action.kind === "work" ? action.exec?.command : undefined
    return { id: ref, kind: action.kind, title, command }
  })
  if (json) return printResult({ formula, dry_run: true, steps })
  const rows = steps.map(({ id, kind, title, command }) => [
    `  ${id}`,
    kind,
    command === undefined ? title : `${title}: ${[command].flat().join(" ")}`,
  ])
  return print([`Would run ${formula}, starting with ${steps.length} step(s):`, ...columns(rows)])
}

const conclude = (beads: ReadonlyArray<Bead>, json: boolean): Action => {
  const { id, workflow, state, startedAt, endedAt = new Date(), failure, steps } = summarize(beads, Date.now())
  const took = formatDuration(endedAt.getTime() - startedAt.getTime())
  const cause = state === "failed" && failure ? ` at step ${failure.step}: ${failure.reason.trim().split("\n")[0]}` : ""
  const message = oneLine(`${workflow} ${state === "canceled" ? "was canceled" : state} in ${took} (run ${id})${cause}`)
  const exitCode = state === "passed" ? 0 : 1
  const fields = (): object => ({
    ...(exitCode !== 0 && { ok: false, error: { code: `run_${state}`, message, exit_code: exitCode } }),
    formula: workflow,
    root_id: id,
    state,
    outputs: outputsOf(beads),
    steps: steps.map(stepJson),
  })
  return Effect.as(json ? printResult(fields()) : (exitCode === 0 ? print : printError)(message), exitCode)
}

const watch = (workspace: Workspace, { id, resumed }: Begun, concurrency: number | undefined, json: boolean): Action =>
  Effect.gen(function* () {
    const progress = makeProgress()
    const observe = (beads: ReadonlyArray<Bead>): Effect.Effect<void> => (json ? Effect.void : progress.show(beads))
    if (!json) yield* print(resumed ? `Resuming run ${id}` : `Started run ${id}`)
    const ways = [
      `To go on, run the same command again, or: gc formula run --resume ${id}`,
      `To cancel: gc run cancel ${id}`,
      // It is not spelt out, since it may hold a password.
      ...(workspace.origin === "--store" ? ["Give either the same --store."] : []),
    ].join("\n")
    const beads = yield* updating(workspace, seeThrough(id, { concurrency, place: workspace.place }, observe)).pipe(
      Effect.onInterrupt(() => Effect.zipRight(progress.clear, printError(`Stopped watching run ${id}. ${ways}`))),
    )
    return yield* conclude(beads, json)
  })

const assign = (
  workspace: Workspace,
  { place, agent, attach }: { readonly place: Place; readonly agent: Agent; readonly attach: string | undefined },
  prepared: Prepared,
  json: boolean,
): Action =>
  Effect.gen(function* () {
    const [{ runForSelf }, render] = yield* Effect.promise(() =>
      Promise.all([import("../../city/molecules/assign.ts"), import("../mol/render.ts")]),
    )
    const { view, step } = yield* creating(workspace, runForSelf(place, caller, agent, prepared, attach))
    yield* Effect.forEach(prepared.warnings, printError)
    const [formula, root_id] = [prepared.bundle.name, view.root.id]
    yield* json
      ? printResult({
          formula,
          root_id,
          state: "running",
          assigned_to: caller.actor,
          step: step && render.stepJson(step),
        })
      : print([`Started run ${root_id}, for ${caller.actor}.`, ...render.nextLines(view, step)])
  })

export const run: Command = command({
  summary: "Run a formula here, and watch it to its end",
  details: [
    "It needs no city: outside one, runs are kept in ./.gc. It exits 0 only if the run passes.",
    "After Ctrl-C or a crash, the same command takes the run up where it stopped.",
    "Inside an agent's session it gives the work to that agent, and returns.",
  ].join("\n"),
  examples: ["gc formula run ./release.toml --var tag=v1.2.0", "gc formula run review --bead mc-4k2xa --detach"],
  args: { formula: argument.optional("name|file") },
  flags: {
    vars: flag.pairs("--var, --param KEY=VALUE", "Set a variable"),
    attach: flag.text("--bead ID", "The bead or convoy to work on, which waits for the run"),
    detach: flag.boolean("-d, --detach", "Start a new run, print its id, and leave it to gc worker"),
    stay: flag.boolean("--watch", "Inside an agent's session too, run it here and watch it"),
    resume: flag.text("--resume ID", "Take up this run, in place of naming a formula"),
    fresh: flag.boolean("--new", "Start a new run, even if the same one is unfinished"),
    concurrency: flag.decoded(
      "-c, --concurrency N",
      "How many steps run at once (default: 10)",
      "a whole number from 1",
      (text) => (/^[1-9]\d{0,8}$/.test(text) ? Number(text) : undefined),
    ),
    keepGoing: flag.boolean("--keep-going", "Run steps even when what they need has failed"),
    strict: flag.boolean("--strict", "Fail on warnings"),
    dryRun: flag.boolean("-n, --dry-run", "Check everything and list the steps, but run and write nothing"),
    json: flag.json,
  },
  run: ({ formula, attach, detach, stay, resume, fresh, concurrency, dryRun, json, ...request }) =>
    Effect.gen(function* () {
      const workspace = yield* anyWorkspace
      if (resume !== undefined) {
        const starts = formula !== undefined || attach !== undefined || Object.keys(request.vars).length > 0
        if (starts || detach || fresh || dryRun || request.keepGoing) {
          return yield* new Refusal(
            "invalid_argument",
            "--resume goes on with a run as it was started, so it takes no formula or options for one",
          )
        }
        return yield* watch(workspace, { id: resume, resumed: true }, concurrency, json)
      }
      if (formula === undefined) return yield* new Refusal("invalid_argument", "name a formula or its file")

      const place = placeToCook(workspace.place, attach)
      const own = caller.life && !stay && !detach ? (caller.template ?? caller.agent) : undefined
      const agent = place && own ? yield* attempt(() => findAgent(readRoster(place.city), own, undefined)) : undefined
      const prepared = yield* attempt(() => prepare(place, workspace.home, { ...request, formula, agent }))
      const warn = Effect.suspend(() => Effect.forEach(prepared.warnings, printError))
      const { name } = prepared.bundle
      if (dryRun) {
        const { beads } = yield* reading(workspace, cook(place, prepared, { attach, metadata: {}, dryRun }))
        return yield* Effect.zipRight(warn, preview(name, beads, json))
      }
      if (place && agent) return yield* assign(workspace, { place, agent, attach }, prepared, json)
      const begun = yield* creating(workspace, begin(place, prepared, { attach, resume: !fresh && !detach }))
      yield* warn
      if (!detach) return yield* watch(workspace, begun, concurrency, json)
      return yield* json ? printResult({ formula: name, root_id: begun.id, state: "running" }) : print(begun.id)
    }),
})
