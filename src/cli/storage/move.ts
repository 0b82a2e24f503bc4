import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { type Move, performMove, planMove, prepareMove } from "../../city/storage/move.ts"
import type { Plan, Progress, Start } from "../../city/storage/stores.ts"
import type { Workspace } from "../../city/workspace.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { currentWorkspace, withStores } from "../layers.ts"
import { columns, print, printError, printResult } from "../output.ts"
import { describeCounts, describeStore } from "./render.ts"

const FLAGS = {
  to: flag.text("--to URL", "The new store: a URL or a file. In single quotes, it may name variables"),
  json: flag.json,
}

const STARTS: Readonly<Record<Start, string>> = {
  fresh: "copy everything",
  resume: "resume an unfinished copy",
  restart: "discard an unfinished copy and start again, since the source has changed",
  prove: "prove a finished copy again",
}

const prepare = (to: string | undefined) =>
  Effect.gen(function* () {
    const workspace = yield* currentWorkspace
    const move = yield* attempt(() => prepareMove(workspace, to ?? "", process.cwd(), process.env))
    return { workspace, move }
  })

const warn = ({ warnings }: Move): Effect.Effect<void> =>
  Effect.forEach(warnings, (warning) => printError(`warning: ${warning}`), { discard: true })

const byHand = ({ origin }: Workspace): string =>
  origin === "--store"
    ? "give the new store as --store, which overrides any config"
    : origin === "GC_STORE_URL"
      ? "set GC_STORE_URL to the new store, since it overrides any config"
      : "set GC_STORE_URL to the new store, since there is no city.toml"

const describePlan = ({ source, target, start }: Plan, { setting }: Move, workspace: Workspace): Array<string> =>
  columns([
    ["From:", describeStore(source)],
    ["To:", describeStore(target)],
    ["Holds:", describeCounts(source.counts)],
    ["Plan:", STARTS[start]],
    ["Then:", setting ? `set [storage] url in ${setting.file}` : `you ${byHand(workspace)}`],
  ])

export const preflight: Command = command({
  summary: "Check that the store can be moved, and change nothing",
  details: "It exits 1 if gc storage migrate would refuse. Live workers are only listed, so it can run beside them.",
  examples: ["gc storage preflight --to '$DATABASE_URL'"],
  flags: FLAGS,
  run: ({ to, json }) =>
    Effect.gen(function* () {
      const { workspace, move } = yield* prepare(to)
      const plan = yield* withStores(planMove(move))
      yield* warn(move)
      if (json) return yield* printResult({ ...plan, config_file: move.setting?.file ?? null })
      const { workers } = plan.source
      const verdict = workers.length > 0 ? `Ready once these workers have stopped: ${workers.join(", ")}` : "Ready."
      return yield* print([...describePlan(plan, move, workspace), verdict])
    }),
})

const PROGRESS_MS = 1000

/** A line for each part as it ends, and one a second before that. */
const makeProgress = (): ((progress: Progress) => void) => {
  let shownAt = performance.now()
  return ({ stage, part, done, total }) => {
    if (done < total && performance.now() - shownAt < PROGRESS_MS) return
    shownAt = performance.now()
    Effect.runSync(printError(`${stage === "copy" ? "Copied" : "Compared"} ${done} of ${total} ${part}`))
  }
}

export const migrate: Command = command({
  summary: "Copy the store to another database, prove the copy equal, and switch to it",
  details: [
    "Stop every worker first. The old store is left as it is, and runs under way go on in the new one.",
    "If it is interrupted, the same command resumes it.",
  ].join("\n"),
  examples: ["gc storage migrate --to '$DATABASE_URL'", "gc storage migrate --to .gc/store/local.db"],
  flags: FLAGS,
  run: ({ to, json }) =>
    Effect.gen(function* () {
      const { workspace, move } = yield* prepare(to)
      const planned = (plan: Plan): void =>
        Effect.runSync(Effect.zipRight(printError(describePlan(plan, move, workspace).join("\n")), warn(move)))
      const plan = yield* performMove(move, { planned, progressed: makeProgress() }).pipe(
        withStores,
        Effect.onInterrupt(() => printError("Stopped. The same command resumes the move.")),
      )
      if (json) return yield* printResult({ ...plan, config_file: move.setting?.file ?? null })
      const next = move.setting ? `${move.setting.file} now names it.` : `To switch to it, ${byHand(workspace)}.`
      return yield* print(`The copy in ${plan.target.name} is proven equal. ${next}`)
    }),
})
