import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { Refusal } from "../../base/errors.ts"
import { Key } from "../../base/keys.ts"
import { beadsJson } from "../../city/beads/json.ts"
import { type Claim, claimWork, claimantOf, findWork, readStanding, takeLeave } from "../../city/hook.ts"
import { askWorkQuery } from "../../city/work-query.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { caller, cityWorkspace, reading, updating, withProcesses } from "../layers.ts"
import { print, printError, printJson, printResult } from "../output.ts"

const SHOWN = 20
const NO_WORK = 1
const UNKNOWN = 2
const KINDS = {
  all: undefined,
  "in-progress": "existing_assignment",
  assigned: "ready_assignment",
  routed: "claimed",
} as const

const claimJson = ({ bead: { id, assignee, metadata }, reason, continued }: Claim): object => ({
  action: "work",
  reason,
  bead_id: id,
  assignee,
  route: metadata[Key.routedTo],
  root_bead_id: metadata[Key.rootBeadId],
  continuation_group: metadata[Key.continuationGroup],
  continuation_assigned: continued.length > 0 ? continued : undefined,
})

export const hook: Command = command({
  summary: "Find an agent's next piece of work, or claim it",
  details: "It exits 0 if there is work, 1 if there is none, and 2 if the store could not say.",
  examples: ["gc hook worker", "GC_AGENT=worker GC_SESSION_NAME=worker-1 gc hook --claim --json"],
  args: { agent: argument.optional("agent") },
  flags: {
    claim: flag.boolean("--claim", "Take one bead, and print its id"),
    list: flag.choice("--list KIND", "Print this kind of work, and exit 0 even if there is none", [
      "all",
      "in-progress",
      "assigned",
      "routed",
    ]),
    drainAck: flag.boolean("--drain-ack", "With --claim and no work: exit 0, and have this session stopped"),
    worktree: flag.boolean("--worktree", "With --claim, also give the bead a git worktree of its own"),
    inject: flag.boolean("--inject", "Do nothing and exit 0, for the stop hooks of older packs"),
    json: flag.json,
  },
  subcommands: {
    run: async () => (await import("./run.ts")).runUnder(async () => (await import("../root.ts")).root),
    current: async () => (await import("./current.ts")).current,
  },
  run: ({ agent, claim, list, drainAck, worktree, inject, json }) =>
    Effect.gen(function* () {
      if (inject) return 0
      if ((drainAck || worktree) && !claim)
        return yield* new Refusal("invalid_argument", `--${worktree ? "worktree" : "drain-ack"} needs --claim`)
      if (list && claim) return yield* new Refusal("invalid_argument", "choose one of --list and --claim")
      const workspace = yield* cityWorkspace
      const { city } = workspace.place
      const plain = yield* attempt(() => claimantOf(workspace.place, caller, agent, process.cwd()))
      const asks = !list && plain.agent.workQuery !== undefined
      const answer = asks ? yield* Effect.either(withProcesses(askWorkQuery(workspace, plain.agent))) : undefined
      if (answer?._tag === "Left")
        return yield* Effect.as(printError(`gc hook: ${answer.left.message}`), claim ? NO_WORK : UNKNOWN)
      const claimant = { ...plain, named: answer?.right?.ids }
      if (!claim) {
        const count = yield* reading(
          workspace,
          Effect.gen(function* () {
            const isServing = (yield* readStanding(claimant)) === "serving"
            if (isServing && answer?.right) return yield* Effect.as(print(answer.right.text), answer.right.ids.length)
            const offers = yield* findWork(claimant, SHOWN, {
              only: isServing ? KINDS[list ?? "all"] : "existing_assignment",
            })
            return yield* Effect.as(Effect.flatMap(beadsJson(offers.map(({ bead }) => bead)), printJson), offers.length)
          }),
        )
        return count > 0 || list ? 0 : NO_WORK
      }
      const trees = worktree ? yield* Effect.promise(() => import("../../city/worktrees/make.ts")) : undefined
      if (trees) yield* attempt(() => trees.worktreeRig(city, claimant.agent))
      return yield* updating(
        workspace,
        Effect.gen(function* () {
          const won = yield* claimWork(claimant)
          if (typeof won !== "string") {
            const tree = trees && (yield* trees.ensureWorktree(city, claimant.agent, won.bead))
            const result = { command: "hook", ...claimJson(won), work_dir: tree?.workDir, work_branch: tree?.branch }
            return yield* Effect.as(json ? printResult(result) : print(won.bead.id), 0)
          }
          const reason = won === "stale" ? "stale_session" : "no_work"
          // The answer goes first, since the supervisor may stop this process as soon as it is told.
          if (json)
            yield* printResult({ command: "hook", action: "drain", reason, drain_acknowledged: drainAck || undefined })
          if (drainAck) yield* takeLeave(claimant)
          return drainAck ? 0 : NO_WORK
        }),
      )
    }).pipe(
      // An agent that took this for "no work" would go away and leave its work behind.
      Effect.catchTag("StoreError", ({ message }) =>
        Effect.as(printError(`GC_HOOK_STORE_UNAVAILABLE: ${message}`), UNKNOWN),
      ),
    ),
})
