import * as Effect from "effect/Effect"
import { setSuspension } from "../city/rigs/suspend.ts"
import { EDIT_FLAGS, reportEdit } from "./edited.ts"
import * as argument from "./frontend/argument.ts"
import { type Command, Globals, command } from "./frontend/command.ts"
import { currentPlace } from "./place.ts"

const switching = (action: "suspend" | "resume", summary: string): Command =>
  command({
    summary,
    details: "The choice holds on this machine, and beats suspended_on_start. No committed file changes.",
    examples: [`gc ${action}`, `gc ${action} my-city`],
    args: { named: argument.optional("path|name") },
    flags: EDIT_FLAGS,
    run: ({ named, ...flags }) =>
      Effect.gen(function* () {
        const { city } = yield* Effect.updateService(currentPlace, Globals, (all) => ({
          ...all,
          city: named ?? all.city,
        }))
        const { files } = yield* setSuspension(city.path, undefined, action === "suspend", flags.dryRun)
        const message = `City ${action === "suspend" ? "suspended" : "resumed"} (${city.path})`
        yield* reportEdit(flags, { command: action, message, files, fields: { city_path: city.path } })
      }),
  })

export const suspend: Command = switching("suspend", "Stop all of a city's agents from taking work")

export const resume: Command = switching("resume", "Let a suspended city's agents take work again")
