// Having a model write an agent's prompt: in one call, or as work for an agent of the city.
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { formatDuration } from "../../base/duration.ts"
import { type GcError, Refusal } from "../../base/errors.ts"
import { orderedId } from "../../base/ids.ts"
import { Key } from "../../base/keys.ts"
import { isClosed, outcomeOf } from "../../engine/bead.ts"
import type { Ledger } from "../../engine/ledger.ts"
import type { Processes } from "../../engine/processes.ts"
import { getBeads } from "../../engine/read/beads.ts"
import type { Store } from "../../engine/store.ts"
import { parseTemplate } from "../../template/index.ts"
import type { Place } from "../config/city.ts"
import { applyChanges } from "../edit/index.ts"
import { newFile } from "../edit/plan.ts"
import { askOnce } from "../launch/one-shot.ts"
import { awaitAnswer } from "../sessions/target.ts"
import { PLAIN_SLING } from "../sling/request.ts"
import { sling } from "../sling/sling.ts"
import type { Brief } from "./brief.ts"
import { PROMPT_FUNCTIONS } from "./functions.ts"

/** Before any model is paid for. */
export const checkDestination = ({ destination }: Brief, force: boolean): Effect.Effect<void, Refusal> =>
  destination.before === undefined || force
    ? Effect.void
    : new Refusal("conflict", `${destination.file} exists. To replace it, add --force.`)

export const draftPrompt = (brief: Brief, env: NodeJS.ProcessEnv): Effect.Effect<string, GcError, Processes> =>
  Effect.map(askOnce(brief.roster, brief.provider, brief.text, brief.workDir, env), (answer) =>
    answer.replace(/^(`{3,})(?:markdown|md)?\r?\n([^]*)\n\1$/, "$2"),
  )

/** One that does not parse is refused, since its agent could not start. */
export const savePrompt = ({ destination, origin }: Brief, prompt: string, now: Date): Effect.Effect<void, GcError> =>
  attempt(() => {
    const header = `{{/* Written by gc prompt synth on ${now.toISOString().slice(0, 10)}, ${origin.replaceAll("*/", "")}. */ -}}`
    const after = `${header}\n${prompt}\n`
    parseTemplate(prompt, "the model's answer", PROMPT_FUNCTIONS, 1)
    applyChanges([{ ...destination, after }])
  })

/** Gives the run's id. */
export const delegate = (
  place: Place,
  { role, text, destination }: Brief,
  writer: string,
  actor: string,
): Effect.Effect<string, GcError, Ledger | Store | Processes> =>
  Effect.gen(function* () {
    const file = join(place.city.path, ".gc", "synth", `${orderedId(role)}.md`)
    const request = (dryRun: boolean) => ({
      ...PLAIN_SLING,
      target: writer,
      subject: { kind: "formula", formula: "mol-prompt-synth" } as const,
      vars: { meta_prompt_path: file, dest_path: destination.file, synth_role: role },
      title: `Write the prompt for ${role}`,
      dryRun,
    })
    yield* sling(place, request(true), actor)
    yield* attempt(() => applyChanges([newFile(file, text)]))
    const { workflowId, beadId } = yield* sling(place, request(false), actor)
    return workflowId ?? beadId
  })

export const awaitWriter = (id: string, timeoutMs: number): Effect.Effect<void, GcError, Ledger | Store> =>
  Effect.gen(function* () {
    const ended = Effect.map(getBeads([id]), (beads) => beads.find(isClosed))
    const root = yield* awaitAnswer(ended, timeoutMs)
    if (!root)
      yield* new Refusal(
        "conflict",
        `${id} is not done after ${formatDuration(timeoutMs)}. It goes on: gc run show ${id}`,
      )
    else if (outcomeOf(root) !== "pass")
      yield* new Refusal("conflict", `${id} did not pass: ${root.metadata[Key.failureReason] ?? outcomeOf(root)}`)
  })
