import { parentPort } from "node:worker_threads"
import * as Effect from "effect/Effect"
import { Refusal } from "../../base/errors.ts"
import { obey } from "../../city/supervisor/inside.ts"
import { serveHere } from "../city/here.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, Globals, command } from "../frontend/command.ts"

export const thread: Command = command({
  summary: "Serve one city, as a thread of the supervisor",
  examples: ["gc supervisor city /srv/town"],
  args: { path: argument.required("path") },
  ownsSignals: true,
  run: ({ path }) =>
    parentPort
      ? obey(parentPort, path, (logger) =>
          Effect.provideService(serveHere(path, logger), Globals, { city: path, rig: undefined, store: undefined }),
        )
      : new Refusal("invalid_argument", 'only the supervisor runs this. Try "gc start --foreground".'),
})
