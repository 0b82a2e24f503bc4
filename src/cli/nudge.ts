import * as Effect from "effect/Effect"
import { Refusal } from "../base/errors.ts"
import { hookOutput } from "../city/prompts/hook-output.ts"
import { listNudges, type Nudge, NUDGE_LIFE_MS, readNudge } from "../city/sessions/nudges.ts"
import { drainNudges, dropNudges } from "../city/sessions/talk.ts"
import { lookUp } from "../city/sessions/target.ts"
import * as argument from "./frontend/argument.ts"
import { type Command, command } from "./frontend/command.ts"
import * as flag from "./frontend/flag.ts"
import { reading, updating } from "./layers.ts"
import { columns, oneLine, print, printError, printRaw, printResult } from "./output.ts"
import { withSession } from "./session/scope.ts"

const PREVIEW = 60

const asJson = ({ id, alias, session, source, text, at, end }: Nudge): object => ({
  id,
  agent: alias,
  session_id: session,
  source,
  message: text,
  state: end?.fate ?? "pending",
  created_at: new Date(at),
  deliver_after: new Date(at),
  expires_at: new Date(at + NUDGE_LIFE_MS),
  last_error: end?.reason || undefined,
  dead_at: end?.fate === "dead" ? new Date(end.at) : undefined,
})

const status = command({
  summary: "List a session's nudges that are waiting, unconfirmed or dead",
  examples: ["gc nudge status mayor"],
  args: { name: argument.optional("session") },
  flags: { json: flag.json },
  run: ({ name, json }) =>
    withSession(reading, { name }, (target) =>
      Effect.gen(function* () {
        const found = yield* Effect.either(lookUp(target))
        const all = yield* listNudges(["waiting", "unconfirmed", "dead"])
        // A closed session has given up its alias, and its dead nudges are the ones most asked for.
        const alias = found._tag === "Right" ? found.right.alias : name
        const own = all.filter((nudge) => nudge.alias === alias)
        if (found._tag === "Left" && own.length === 0) return yield* found.left
        const session = found._tag === "Right" ? found.right : undefined
        const isSent = ({ id }: Nudge): boolean =>
          Boolean(session?.inbox.some((one) => one.id === id && one.sentAt !== undefined))
        const stateOf = (nudge: Nudge): string => nudge.end?.fate ?? (isSent(nudge) ? "in_flight" : "pending")
        if (!json) {
          const rows = own.map((one) => [
            one.id,
            stateOf(one),
            oneLine(one.text.slice(0, PREVIEW)),
            one.end?.reason ?? "",
          ])
          return yield* print(
            own.length > 0
              ? columns([["NUDGE", "STATE", "TEXT", "REASON"], ...rows])
              : `No nudges are waiting for ${alias}.`,
          )
        }
        const lists = ["pending", "in_flight", "unconfirmed", "dead"].map(
          (state) => [state, own.filter((one) => stateOf(one) === state)] as const,
        )
        return yield* printResult({
          command: "nudge status",
          city_path: target.place.city.path,
          agent: alias,
          session: session?.name ?? alias,
          session_id: session?.id,
          counts: Object.fromEntries(lists.map(([state, nudges]) => [state, nudges.length])),
          ...Object.fromEntries(lists.map(([state, nudges]) => [state, nudges.map(asJson)])),
        })
      }),
    ),
})

const show = command({
  summary: "Show one nudge, and what became of it",
  examples: ["gc nudge show nudge-0mxk2f1ab4k2xa9q7c"],
  args: { id: argument.required("nudge-id") },
  flags: { json: flag.json },
  run: ({ id, json }) =>
    Effect.gen(function* () {
      const nudge = yield* withSession(reading, { name: undefined }, () => readNudge(id))
      if (!nudge) return yield* new Refusal("not_found", `no nudge has the id "${id}".`)
      if (json) return yield* printResult({ command: "nudge show", nudge: asJson(nudge) })
      const state = [nudge.end?.fate ?? "pending", nudge.end?.reason].filter(Boolean).join(": ")
      return yield* print([
        oneLine(`${id} from ${nudge.source} to ${nudge.alias}, ${state}`),
        ...(nudge.text ? [nudge.text] : []),
      ])
    }),
})

const drop = command({
  summary: "Give up nudges that are waiting",
  examples: ["gc nudge drop nudge-0mxk2f1ab4k2xa9q7c"],
  args: { ids: argument.oneOrMore("nudge-id") },
  flags: { json: flag.json },
  run: ({ ids, json }) =>
    Effect.zipRight(
      withSession(updating, { name: undefined }, () => dropNudges(ids)),
      json
        ? printResult({ command: "nudge drop", action: "drop", dropped: ids })
        : print(ids.map((id) => `Dropped ${id}`)),
    ),
})

/** The text cannot close the tag that it stands in, or open another. */
const asReminder = (nudges: ReadonlyArray<Nudge>): string =>
  [
    "<system-reminder>",
    "These messages were sent to you while you were busy.",
    ...nudges.map(({ source, text }) =>
      `\nFrom ${oneLine(source)}:\n${text}`.replaceAll(/<(?=\s*\/?\s*system-reminder)/gi, "&lt;"),
    ),
    "</system-reminder>\n",
  ].join("\n")

const drain = command({
  summary: "Print a session's waiting nudges, which delivers them",
  details: "It exits with 1 if there are none. With --inject it always exits with 0.",
  examples: ["gc nudge drain --inject"],
  args: { name: argument.optional("session") },
  flags: {
    inject: flag.boolean("--inject", "For a provider's hook: print them as a reminder"),
    format: flag.text("--hook-format PROVIDER", "With --inject, wrap it as codex, gemini or antigravity expects"),
  },
  run: ({ name, inject, format }) => {
    const deliver = (nudges: ReadonlyArray<Nudge>) =>
      inject
        ? printRaw(hookOutput(format, "UserPromptSubmit", asReminder(nudges)))
        : print(nudges.map(({ text }) => text))
    const drained = withSession(updating, { name }, (target) =>
      Effect.flatMap(lookUp(target), (session) => drainNudges(session, deliver)),
    )
    // A hook that fails can stop the agent's turn, so trouble is only reported.
    return inject
      ? Effect.catchAll(Effect.asVoid(drained), ({ message }) => printError(`gc nudge drain: ${message}`))
      : Effect.map(drained, (count) => (count > 0 ? 0 : 1))
  },
})

export const nudge: Command = command({
  summary: "See and drop the text that is on its way to sessions",
  hidden: ["drain"],
  subcommands: { status: async () => status, show: async () => show, drop: async () => drop, drain: async () => drain },
})
