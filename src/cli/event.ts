import * as Effect from "effect/Effect"
import { emitEvent, MissingBead, type Rejection, rejectionOf } from "../city/events/emit.ts"
import * as argument from "./frontend/argument.ts"
import { type Command, command } from "./frontend/command.ts"
import * as flag from "./frontend/flag.ts"
import { caller, creating, currentWorkspace } from "./layers.ts"
import { printError, printJson, printResult } from "./output.ts"

const complain = (message: string): Effect.Effect<void> => printError(`gc event emit: ${message}`)

const reject = (rejection: Rejection, json: boolean): Effect.Effect<number> =>
  complain(rejection.message).pipe(
    Effect.zipRight(
      json ? printJson({ schema_version: "1", ok: false, error: { ...rejection, exit_code: 1 } }) : Effect.void,
    ),
    Effect.as(1),
  )

const emit = command({
  summary: "Record an event of your own",
  details: "If it cannot be recorded, that is reported and the exit code is still 0, so that no hook fails on it.",
  examples: [`gc event emit deploy.done --subject api --payload '{"version":"1.4"}'`],
  args: { type: argument.required("type") },
  flags: {
    subject: flag.text("--subject TEXT", "What it is about, such as a bead's id"),
    message: flag.text("--message TEXT", "A line for people"),
    actor: flag.text("--actor NAME", "Who did it (default: this session, or you)"),
    payload: flag.text("--payload JSON", "Data for programs"),
    beadId: flag.text("--bead-payload ID", "Use this bead as the payload"),
    json: flag.json,
  },
  run: ({ json, ...emission }) =>
    Effect.gen(function* () {
      const rejection = rejectionOf(emission, caller.actor)
      if (rejection) return yield* reject(rejection, json)
      const { type, subject, message } = emission
      const actor = emission.actor || caller.actor
      const outcome = yield* currentWorkspace.pipe(
        Effect.flatMap((workspace) => creating(workspace, emitEvent(emission, actor))),
        Effect.catchAll((error) =>
          error instanceof MissingBead
            ? Effect.succeed({ code: "bead_payload_not_found", message: error.message })
            : Effect.as(complain(error.message), undefined),
        ),
      )
      if (outcome && "code" in outcome) return yield* reject(outcome, json)
      const result = { event_type: type, actor, subject, message, has_payload: outcome?.hasPayload ?? false }
      return yield* json ? printResult({ ...result, submitted: outcome !== undefined }) : Effect.void
    }),
})

export const event: Command = command({ summary: "Record an event", subcommands: { emit: async () => emit } })
