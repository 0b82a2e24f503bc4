import * as Effect from "effect/Effect"
import type { GcError } from "../../base/errors.ts"
import { findSession } from "../../city/sessions/read.ts"
import type { Session } from "../../city/sessions/record.ts"
import { noteConversation } from "../../city/sessions/requests.ts"
import type { Globals } from "../frontend/command.ts"
import { cityWorkspace, reading, updating, withoutNotice } from "../layers.ts"

// For commands that mostly need no store, and load this only when they do.

export const sessionCalled = (name: string): Effect.Effect<Session, GcError, Globals> =>
  Effect.flatMap(cityWorkspace, (workspace) => reading(workspace, findSession(workspace.place, name)))

export const recordConversation = (conversation: string): Effect.Effect<void, GcError, Globals> =>
  Effect.flatMap(Effect.zipRight(withoutNotice, cityWorkspace), (workspace) =>
    updating(workspace, noteConversation(process.env, conversation)),
  )
