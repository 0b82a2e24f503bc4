import * as Effect from "effect/Effect"
import { type GcError, Refusal } from "../../base/errors.ts"
import type { Details } from "../../engine/bead.ts"
import type { Fields } from "../../engine/beads/create.ts"
import type { Values } from "../frontend/command.ts"
import { readInput } from "../input.ts"
import type { FIELDS } from "./flags.ts"

/** What the flags that `create` and `update` share say of a bead, but for its metadata. */
export const fieldsOf = (
  input: Values<typeof FIELDS>,
): Effect.Effect<Pick<Fields, "description" | "notes" | "priority" | "deferUntil"> & { details: Details }, GcError> =>
  Effect.gen(function* () {
    const { description, bodyFile, design, acceptance, externalRef, estimate, due, defer } = input
    if (description !== undefined && bodyFile !== undefined) {
      return yield* new Refusal("invalid_argument", "give either --description or --body-file")
    }
    return {
      description: bodyFile === undefined ? description : yield* readInput(bodyFile),
      notes: input.notes,
      priority: input.priority,
      deferUntil: defer === "" ? null : defer,
      details: {
        ...(design !== undefined && { design }),
        ...(acceptance !== undefined && { acceptanceCriteria: acceptance }),
        ...(externalRef !== undefined && { externalRef }),
        ...(estimate !== undefined && { estimatedMinutes: estimate }),
        ...(due !== undefined && { dueAt: due === "" ? undefined : due }),
      },
    }
  })
