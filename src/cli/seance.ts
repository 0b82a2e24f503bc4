import * as Effect from "effect/Effect"
import { attemptPromise } from "../base/attempt.ts"
import { formatDuration } from "../base/duration.ts"
import { Key } from "../base/keys.ts"
import { shorten } from "../city/mail/message.ts"
import { statusOf } from "../city/molecules/view.ts"
import { activityOf, seance as holdSeance, type Seance } from "../city/sessions/seance.ts"
import { type Command, command } from "./frontend/command.ts"
import * as flag from "./frontend/flag.ts"
import { reading } from "./layers.ts"
import { oneLine, print, printResult } from "./output.ts"
import { NAME, withSession } from "./session/scope.ts"

const [ENTRIES_SHOWN, LONGEST_ENTRY] = [40, 500]

const factsOf = ({ session, rig, life, exit, work, mail, commits }: Seance) => ({
  session_id: session.id,
  agent: session.alias,
  rig,
  life: life.epoch,
  started_at: new Date(life.startedAt),
  duration_ms: life.endedAt - life.startedAt,
  exit,
  reason: life.reason || undefined,
  hook: work.map((bead) => ({ id: bead.id, title: bead.title, status: statusOf(bead) })),
  messages: mail,
  commits,
  branch: commits.findLast(({ branch }) => branch)?.branch ?? work.at(-1)?.metadata[Key.workBranch],
})

const summary = (facts: ReturnType<typeof factsOf>): Array<string> =>
  Object.entries({
    Session: facts.session_id,
    Agent: facts.agent,
    Rig: facts.rig,
    Life: `${facts.life}, from ${facts.started_at.toISOString()}`,
    Duration: formatDuration(Math.ceil(facts.duration_ms / 1000) * 1000),
    Exit: facts.exit,
    Reason: facts.reason,
    Hook: facts.hook.map(({ id, status }) => `${id} (${status})`).join(", ") || "none",
    "Messages sent": String(facts.messages.length),
    Commits: String(facts.commits.length),
    Branch: facts.branch,
  }).flatMap(([name, value]) => (value ? oneLine(`${name}: ${value}`) : []))

const section = (heading: string, lines: ReadonlyArray<string> | undefined): Array<string> =>
  lines ? ["", `${heading}:`, ...(lines.length > 0 ? lines : ["none"]).map((line) => `  ${oneLine(line)}`)] : []

export const seance: Command = command({
  summary: "Look into a session that has ended or crashed",
  examples: ["gc seance mc-4k2xa", "gc seance shop/claude-1 --verbose --artifacts"],
  args: { name: NAME },
  flags: {
    epoch: flag.count("--life N", "Which start of the session (default: the last that has ended)"),
    verbose: flag.boolean("-v, --verbose", "Add its mail, commits, events and the end of its transcript"),
    all: flag.boolean("--artifacts", "List what it left behind"),
    json: flag.json,
  },
  run: ({ name, epoch, verbose, all, json }) =>
    withSession(reading, { name }, (target, { city, env }) =>
      Effect.gen(function* () {
        const found = yield* holdSeance(target, epoch)
        const facts = factsOf(found)
        const activity = verbose ? yield* activityOf(found) : undefined
        const session = { ...found.session, conversation: found.life.conversation }
        const read = async () =>
          (await import("../city/transcripts/index.ts")).readTranscript(city, session, env, { tail: ENTRIES_SHOWN })
        const transcript = verbose ? yield* attemptPromise(read) : undefined
        if (json) return yield* printResult({ ...facts, artifacts: found.artifacts, activity, transcript })
        return yield* print([
          ...summary(facts),
          ...section("Artifacts", all ? found.artifacts.map((one) => `${one.kind} ${one.name}`) : undefined),
          ...section("Mail", activity && found.mail.map(({ id, to, subject }) => `${id} to ${to}: ${subject}`)),
          ...section("Commits", activity && found.commits.map(({ hash, subject }) => `${hash.slice(0, 8)} ${subject}`)),
          ...section(
            "Activity",
            activity?.map(({ at, type, subject }) => `${new Date(at).toISOString()} ${type} ${subject}`),
          ),
          ...section(
            "Transcript",
            transcript?.map(({ role, text }) => `${role}: ${shorten(text, LONGEST_ENTRY)}`),
          ),
        ])
      }),
    ),
})
