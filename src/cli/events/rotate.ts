import * as Effect from "effect/Effect"
import { rotateEvents } from "../../city/events/rotate.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { currentWorkspace, updating } from "../layers.ts"
import { printJson } from "../output.ts"

export const rotate: Command = command({
  summary: "Archive the events since the last rotation",
  examples: ["gc events rotate"],
  details: "The archive is gzipped JSON Lines in .gc/. The store keeps its copy until retention deletes that.",
  flags: { wait: flag.boolean("--wait", "Wait for the archive to be compressed (always so)") },
  run: () =>
    Effect.gen(function* () {
      const workspace = yield* currentWorkspace
      const rotation = yield* updating(workspace, rotateEvents(workspace.home))
      if (!rotation) return yield* printJson({ rotated: false, reason: "active log is empty", ok: true })
      const { path, firstSeq, lastSeq, anchor } = rotation
      const archive = { path, first_seq: firstSeq, last_seq: lastSeq, compression_status: "complete" }
      return yield* printJson({ rotated: true, archive, anchor_event: anchor, ok: true })
    }),
})
