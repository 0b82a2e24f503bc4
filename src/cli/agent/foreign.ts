import { join } from "node:path"
import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { Refusal } from "../../base/errors.ts"
import { type Provenance, provenanceOf } from "../../city/agents/provenance.ts"
import { readRoster } from "../../city/config/agents.ts"
import { CITY_FILE } from "../../city/config/city.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { cityWorkspace, reading } from "../layers.ts"
import { oneLine, print, printResult } from "../output.ts"

const EXIT_CODES = { local: 0, foreign: 1, unknown: 2 }

const unknown =
  (reason: Provenance["reason"]) =>
  ({ message }: Error): Effect.Effect<Provenance> =>
    Effect.succeed({ verdict: "unknown", reason, detail: message })

const ask = ([identity = "", ...others]: ReadonlyArray<string>) =>
  Effect.gen(function* () {
    if (identity.trim() === "" || others.length > 0) return yield* new Refusal("invalid_argument", "give one identity")
    const workspace = yield* cityWorkspace
    const { city } = workspace.place
    const roster = yield* attempt(() => readRoster(city))
    // A pack that is not installed may have agents of its own.
    const isPartial = roster.unavailable.length > 0
    const found = yield* Effect.catchAll(
      reading(workspace, provenanceOf(roster, identity.trim())),
      unknown("lookup_failed"),
    )
    if (found.verdict === "foreign" && isPartial)
      return yield* new Refusal("not_found", 'a pack is not installed. Run "gc import install".')
    return { ...found, roster_source: join(city.path, CITY_FILE), city_name: city.name }
  })

export const isForeign: Command = command({
  summary: "Tell whether an assignee is one of this city's agents or sessions",
  details: "It exits 0 if so, alive or not, 1 if not, and 2 if it cannot tell. Release a claim only on 0.",
  examples: ["gc agent is-foreign shop/worker-3", 'gc agent is-foreign --json -- "$assignee"'],
  // Any number is taken, so that a wrong one can exit with 2.
  args: { words: { ...argument.zeroOrMore("identity"), usage: "<identity>" } },
  flags: { json: flag.json },
  run: ({ words, json }) =>
    Effect.gen(function* () {
      const answer = yield* Effect.catchAll(ask(words), unknown("no_config"))
      const { verdict, reason, detail } = answer
      const identity = words.join(" ").trim()
      yield* json
        ? printResult({ identity, roster_source: "", ...answer })
        : print(oneLine(`${identity} ${verdict}: ${reason}${detail ? ` (${detail})` : ""}`))
      return EXIT_CODES[verdict]
    }),
})
