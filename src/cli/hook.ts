import * as Effect from "effect/Effect"
import { attempt } from "../base/attempt.ts"
import { Refusal } from "../base/errors.ts"
import { Key } from "../base/keys.ts"
import { beadsJson } from "../city/beads/json.ts"
import { type Claim, claimWork, claimantOf, findWork } from "../city/hook.ts"
import * as argument from "./frontend/argument.ts"
import { type Command, command } from "./frontend/command.ts"
import * as flag from "./frontend/flag.ts"
import { caller, cityWorkspace, reading, updating } from "./layers.ts"
import { print, printError, printJson, printResult } from "./output.ts"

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
    drainAck: flag.boolean("--drain-ack", "With --claim, exit 0 also when there is no work"),
    inject: flag.boolean("--inject", "Do nothing and exit 0, for the stop hooks of older packs"),
    json: flag.json,
  },
  run: ({ agent, claim, list, drainAck, inject, json }) =>
    Effect.gen(function* () {
      if (inject) return 0
      if (drainAck && !claim) return yield* new Refusal("invalid_argument", "--drain-ack needs --claim")
      if (list && claim) return yield* new Refusal("invalid_argument", "choose one of --list and --claim")
      const workspace = yield* cityWorkspace
      const claimant = yield* attempt(() => claimantOf(workspace.place, caller, agent, process.cwd()))
      if (!claim) {
        const found = Effect.flatMap(findWork(claimant, SHOWN, { only: KINDS[list ?? "all"] }), (offers) =>
          beadsJson(offers.map(({ bead }) => bead)),
        )
        const beads = yield* reading(workspace, found)
        return yield* Effect.as(printJson(beads), beads.length > 0 || list ? 0 : NO_WORK)
      }
      const won = yield* updating(workspace, claimWork(claimant))
      const drain = { action: "drain", reason: "no_work", drain_acknowledged: drainAck || undefined }
      yield* json ? printResult({ command: "hook", ...(won ? claimJson(won) : drain) }) : print(won ? won.bead.id : [])
      return won || drainAck ? 0 : NO_WORK
    }).pipe(
      // An agent that took this for "no work" would go away and leave its work behind.
      Effect.catchTag("StoreError", ({ message }) =>
        Effect.as(printError(`GC_HOOK_STORE_UNAVAILABLE: ${message}`), UNKNOWN),
      ),
    ),
})
