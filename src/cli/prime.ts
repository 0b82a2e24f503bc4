import * as Effect from "effect/Effect"
import { attempt } from "../base/attempt.ts"
import { findPlace } from "../city/config/city.ts"
import { readHookInput } from "../city/prompts/hook-input.ts"
import { beacon, hookOutput } from "../city/prompts/hook-output.ts"
import * as prompts from "../city/prompts/prime.ts"
import * as argument from "./frontend/argument.ts"
import { type Command, command, Globals } from "./frontend/command.ts"
import * as flag from "./frontend/flag.ts"
import { print, printError, printResult } from "./output.ts"

/** A failure only warns, since the agent can work without it. */
const record = (conversation: string): Effect.Effect<void, never, Globals> =>
  Effect.promise(() => import("./session/subject.ts")).pipe(
    Effect.flatMap(({ recordConversation }) => recordConversation(conversation)),
    Effect.catchAll(({ message }) => printError(`This conversation will not be resumed: ${message}`)),
  )

export const prime: Command = command({
  summary: "Print an agent's prompt",
  details: "Without a name it is for $GC_TEMPLATE, $GC_ALIAS, $GC_AGENT or $GT_ROLE. A suspended agent gets nothing.",
  examples: ["gc prime mayor --strict", "gc prime --hook --hook-format codex"],
  args: { agent: argument.optional("agent") },
  flags: {
    role: flag.text("--role AGENT", "The same as naming the agent"),
    context: flag.boolean("--context", "Add its work in progress, and its directory's CLAUDE.md or AGENTS.md"),
    verbose: flag.boolean("-v, --verbose", "Say on standard error what the prompt was made from"),
    strict: flag.boolean("--strict", "Fail on a mistake, rather than print the default prompt"),
    hook: flag.boolean(
      "--hook",
      "For a provider's hook: start with a line that names the session, and record its conversation",
    ),
    format: flag.text("--hook-format PROVIDER", "With --hook, wrap it as codex, gemini or antigravity expects"),
    json: flag.json,
  },
  run: ({ role, agent = role, context, verbose, strict, hook, format, json }) =>
    Effect.gen(function* () {
      const { env } = process
      const whereabouts = { ...(yield* Globals), cwd: process.cwd(), env }
      const place = () => findPlace(whereabouts)
      const { who, warnings, profile, ...own } = yield* attempt(() => prompts.prime({ place, agent, env, strict }))
      for (const [name, value] of Object.entries((verbose && profile) || {}))
        if (value) yield* printError(`${name}: ${String(value)}`)
      const more =
        context && profile
          ? yield* Effect.flatMap(
              Effect.promise(() => import("./prime-context.ts")),
              ({ contextOf }) => contextOf(profile),
            )
          : []
      const primed = { content: more.length > 0 ? `${[own.content.trimEnd(), ...more].join("\n\n")}\n` : own.content }
      for (const warning of warnings) yield* printError(warning)
      const heard =
        hook && env["GC_SESSION_ID"] ? yield* Effect.promise(() => readHookInput(process.stdin, env)) : undefined
      if (heard?.conversation) yield* record(heard.conversation)
      // A session that gc started was given its prompt then.
      const isRepeat = heard && !heard.hasForgotten && env["GC_STARTUP_PROMPT_DELIVERED"] === "1"
      const text =
        hook && who && primed.content
          ? `${beacon(who.city, who.agent, new Date())}\n${isRepeat ? "" : `\n${primed.content}`}`
          : primed.content
      const content = hook ? hookOutput(format, "SessionStart", text) : text
      if (!json) return yield* print(content === "" ? [] : content.replace(/\n$/, ""))
      return yield* printResult({
        agent: who?.agent,
        hook,
        hook_format: format,
        content,
        bytes: Buffer.byteLength(content),
      })
    }),
})
