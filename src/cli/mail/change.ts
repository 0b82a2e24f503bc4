import * as Effect from "effect/Effect"
import { Refusal } from "../../base/errors.ts"
import { archiveMessages, markMessages, type Outcome, selectMail } from "../../city/mail/change.ts"
import { openMailbox } from "../../city/mail/inbox.ts"
import * as argument from "../frontend/argument.ts"
import { type Action, type Command, command, type Values } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { reading, updating } from "../layers.ts"
import { oneLine, print, printResult } from "../output.ts"
import { summaryOf } from "./render.ts"
import { withMail } from "./scope.ts"

type Verb = "mark-read" | "mark-unread" | "archive" | "delete"

const LINES: Readonly<Record<Verb, (id: string, changed: boolean) => string>> = {
  "mark-read": (id) => `Marked ${id} as read`,
  "mark-unread": (id) => `Marked ${id} as unread`,
  archive: (id, changed) => `${changed ? "Archived message" : "Already archived"} ${id}`,
  delete: (id, changed) => `${changed ? "Deleted message" : "Already deleted"} ${id}`,
}

const report = (action: Verb, outcomes: ReadonlyArray<Outcome>, json: boolean, more?: object): Action =>
  Effect.gen(function* () {
    const refusals = outcomes.filter((outcome) => outcome instanceof Refusal)
    const done = outcomes.flatMap((outcome) => (outcome instanceof Refusal ? [] : outcome))
    if (!json) yield* print(done.map(({ id, changed }) => oneLine(LINES[action](id, changed))))
    if (refusals[0]) return yield* new Refusal(refusals[0].code, refusals.map(({ message }) => message).join("\n"))
    if (!json) return 0
    const count = action.startsWith("mark") ? done.length : done.filter(({ changed }) => changed).length
    return yield* printResult({
      command: `mail.${action}`,
      action,
      id: done[0]?.id,
      ids: done.map(({ id }) => id),
      count,
      already_done: (count === 0 && done.length > 0) || undefined,
      ...more,
    })
  })

/** One argument may hold several ids, as a quoted `"$IDS"` does. */
const changeEach = (action: Verb, words: ReadonlyArray<string>, json: boolean): Action =>
  Effect.gen(function* () {
    const ids = words.flatMap((word) => word.match(/\S+/g) ?? [])
    if (ids.length === 0) return yield* new Refusal("invalid_argument", "name at least one message.")
    const change = action.startsWith("mark")
      ? markMessages(ids, action === "mark-read")
      : archiveMessages(ids, action === "archive" ? "archived" : "deleted")
    return yield* report(action, yield* withMail(updating, () => change), json)
  })

const byIds = (action: Verb, summary: string): Command =>
  command({
    summary,
    examples: [`gc mail ${action} mc-4k2xa mc-9q1zz`],
    args: { ids: argument.oneOrMore("id") },
    flags: { json: flag.json },
    run: ({ ids, json }) => changeEach(action, ids, json),
  })

export const markRead: Command = byIds("mark-read", "Mark messages as read, without showing them")
export const markUnread: Command = byIds("mark-unread", "Mark messages as unread")
export const remove: Command = byIds("delete", "Close messages, as archive does")

const FILTERS = {
  to: flag.text("--to ADDRESS", "Choose among the unread mail in this inbox"),
  everywhere: flag.boolean("--all-recipients", "Choose among the unread mail in every inbox"),
  from: flag.text("--from ADDRESS", "Only mail from this sender"),
  subjectPrefix: flag.text("--subject-prefix TEXT", "Only mail whose subject starts with this"),
  subjectContains: flag.text("--subject-contains TEXT", "Only mail whose subject contains this"),
  emptyBody: flag.boolean("--empty-body", "Only mail with no body"),
  includeRead: flag.boolean("--include-read", "Choose among read mail too"),
  dryRun: flag.boolean("--dry-run", "List what the filters choose, and change nothing"),
}

const archiveChosen = (
  { to, everywhere, dryRun, ...filters }: Values<typeof FILTERS>,
  limit: number,
  json: boolean,
): Action =>
  Effect.gen(function* () {
    if (everywhere === (to !== undefined))
      return yield* new Refusal("invalid_argument", "filters need either --to or --all-recipients.")
    if (limit === 0) return yield* new Refusal("invalid_argument", "--limit must be at least 1.")
    const chosen = yield* withMail(reading, (book) =>
      Effect.flatMap(everywhere ? Effect.succeed(undefined) : openMailbox(book, to), (mailbox) =>
        selectMail(mailbox, { ...filters, limit }),
      ),
    )
    if (!json && chosen.length === 0) return yield* print("No matching messages")
    if (!json && dryRun)
      return yield* print(chosen.map(({ id, subject }) => `Would archive message ${id}\t${oneLine(subject)}`))
    const ids = chosen.map(({ id }) => id)
    const outcomes = dryRun
      ? ids.map((id) => ({ id, changed: true }))
      : yield* withMail(updating, () => archiveMessages(ids, "archived"))
    return yield* report("archive", outcomes, json, { messages: chosen.map(summaryOf), dry_run: dryRun || undefined })
  })

export const archive: Command = command({
  summary: "Close messages, by id or by filter",
  examples: ["gc mail archive mc-4k2xa mc-9q1zz", 'gc mail archive --to mayor --subject-prefix "Patrol:" --dry-run'],
  args: { ids: argument.zeroOrMore("id") },
  flags: {
    ...FILTERS,
    limit: flag.count("--limit N", "The most that filters choose, oldest first (default: 100)"),
    json: flag.json,
  },
  run: ({ ids, limit = 100, json, ...filters }) => {
    if (Object.values(filters).every((value) => value === undefined || value === false))
      return changeEach("archive", ids, json)
    return ids.length > 0
      ? Effect.fail(new Refusal("invalid_argument", "give ids or filters, not both."))
      : archiveChosen(filters, limit, json)
  },
})
