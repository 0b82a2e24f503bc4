// What `gc prime --context` adds. It needs the store, which a plain `gc prime` never opens.
import { existsSync } from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { attempt } from "../base/attempt.ts"
import { readText } from "../base/document.ts"
import type { GcError } from "../base/errors.ts"
import { namesOf } from "../city/molecules/view.ts"
import type { Profile } from "../city/prompts/prime.ts"
import { hookOf } from "../city/sessions/checkpoint.ts"
import type { Globals } from "./frontend/command.ts"
import { caller, cityWorkspace, reading } from "./layers.ts"
import { oneLine } from "./output.ts"

export const contextOf = ({ identity, directory }: Profile): Effect.Effect<Array<string>, GcError, Globals> =>
  Effect.gen(function* () {
    const isOwn = namesOf(caller).includes(identity)
    const hook = yield* reading(yield* cityWorkspace, hookOf(isOwn ? namesOf(caller) : [identity]))
    const lines = hook.map(({ id, title }) => oneLine(`- ${id}: ${title}`))
    const files = ["CLAUDE.md", "AGENTS.md"].filter((name) => existsSync(join(directory, name)))
    const instructions = yield* attempt(() =>
      files.slice(0, 1).map((name) => `## ${name}\n\n${readText(join(directory, name)).trimEnd()}`),
    )
    return [
      `## Your hook\n\nYou are ${identity}. ${lines.length > 0 ? `In progress:\n\n${lines.join("\n")}` : "Nothing is in progress."}`,
      ...instructions,
    ]
  })
