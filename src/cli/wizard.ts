// The questions of `gc init`.
import { createInterface } from "node:readline"
import * as Effect from "effect/Effect"
import { type GcError, Refusal } from "../base/errors.ts"
import { installedProviders } from "../city/init/providers.ts"
import type { Choices, Template } from "../city/init/templates.ts"
import { PRESETS } from "../city/providers/presets.ts"
import { columns, print, printRaw } from "./output.ts"

type Menu<A extends string> = ReadonlyArray<readonly [answer: A, meaning: string]>

const TEMPLATE_MENU: Menu<Template> = [
  ["minimal", "one agent and one formula; works offline"],
  ["gascity", "planning and implementation formulas, fetched from GitHub"],
  ["gastown", "a team of agents, fetched from GitHub"],
  ["empty", "only the config"],
]

const PERMISSION_MENU: Menu<"restricted" | "unrestricted"> = [
  ["restricted", "they keep their permission prompts, and may wait for you"],
  ["unrestricted", "they run any command as you, and never ask"],
]

/** The answer is a number or a name, and nothing means the first. */
const choose = <A extends string>(
  lines: AsyncIterator<string>,
  question: string,
  menu: Menu<A>,
): Effect.Effect<A, GcError> =>
  Effect.gen(function* () {
    yield* print([question, ...columns(menu.map((entry, at) => [`  ${at + 1}.`, ...entry]))])
    for (;;) {
      yield* printRaw("Choice [1]: ")
      const line = yield* Effect.promise(() => lines.next())
      if (line.done) return yield* new Refusal("closed", "no answer was given, so nothing was written")
      const typed = line.value.trim().toLowerCase() || "1"
      const chosen = menu.find(([answer], at) => typed === answer || typed === String(at + 1))
      if (chosen) return chosen[0]
      yield* print(`Type a number from 1 to ${menu.length}.`)
    }
  })

/** With `unrestricted`, that is not asked again. */
export const askChoices = (unrestricted: boolean): Effect.Effect<Choices, GcError> =>
  Effect.acquireUseRelease(
    // The terminal keeps its own line editing, and Ctrl-C stays a signal.
    Effect.sync(() => createInterface({ input: process.stdin, terminal: false })),
    (input) =>
      Effect.gen(function* () {
        const lines = input[Symbol.asyncIterator]()
        const template = yield* choose(lines, "Which template?", TEMPLATE_MENU)
        const installed = installedProviders().map(
          (name) => [name, String(PRESETS[name]!.table["display_name"])] as const,
        )
        if (installed.length === 0) yield* print("No coding agent is on the PATH. You can add one to city.toml later.")
        const menu: Menu<string> = [...installed, ["none", "add one later"]]
        const provider = installed.length === 0 ? "none" : yield* choose(lines, "Which coding agent?", menu)
        if (provider === "none") return { template, providers: [], unrestricted }
        const isOpen = !unrestricted && PRESETS[provider]!.permissions !== undefined
        const answer = isOpen ? yield* choose(lines, "What may its agents do?", PERMISSION_MENU) : undefined
        return { template, providers: [provider], unrestricted: unrestricted || answer === "unrestricted" }
      }),
    (input) => Effect.sync(() => input.close()),
  )
