// Asking a provider's program one question, outside any session.
import * as Effect from "effect/Effect"
import { attempt, attemptPromise } from "../../base/attempt.ts"
import { formatDuration } from "../../base/duration.ts"
import { type GcError, Refusal } from "../../base/errors.ts"
import { orderedId } from "../../base/ids.ts"
import { redact, secretsIn } from "../../base/secrets.ts"
import { Processes } from "../../engine/processes.ts"
import type { Roster } from "../config/agents.ts"
import { Section } from "../config/section.ts"
import { Settings } from "../config/settings.ts"
import { expanded } from "../environment.ts"
import { conventionsOf } from "../providers/conventions.ts"
import type { Provider } from "../providers/resolve.ts"
import { commandOf } from "./command.ts"
import { configuredVariables } from "./environment.ts"

/** No conversation is kept. */
const UNNAMED = Section.of("", { session_id_flag: "" })
const TIMEOUT_MS = 300_000
/** Linux takes no argument over 128 KiB. */
const [LONGEST_QUESTION, LONGEST_ANSWER] = [120_000, 1_000_000]

const refuse = (message: string): never => {
  throw new Refusal("invalid_argument", message)
}

/** Of its options only the model is passed on: a single answer needs no permissions. */
const plan = (roster: Roster, provider: Provider, question: string, cwd: string, ambient: NodeJS.ProcessEnv) => {
  const { settings, family, key, options, selections } = provider
  const printing = settings.list("print_args") ?? []
  if (printing.length === 0) refuse(`provider ${key} has no print_args, so it cannot give a single answer.`)
  if (Buffer.byteLength(question) > LONGEST_QUESTION) refuse(`the brief is over ${LONGEST_QUESTION} bytes.`)
  const models = options.find((option) => option.key === "model")?.choices ?? []
  const flags = models.find(({ value }) => value === selections.get("model")?.value)?.flag_args ?? []
  const harness = {
    provider: { ...provider, flags },
    starter: undefined,
    settings: new Settings([...settings.layers, UNNAMED]),
    kin: family,
  }
  const env = {
    ...ambient,
    ...(settings.boolean("accept_startup_dialogs") && conventionsOf(family).trusted),
    ...expanded(configuredVariables(roster, harness), ambient),
  }
  const { argv } = commandOf({
    harness,
    data: { CityRoot: roster.city.path, CityName: roster.city.name, WorkDir: cwd },
    isAcp: false,
    local: { path: env["PATH"] },
    conversation: undefined,
    prompt: undefined,
    reminder: undefined,
    // A city need not be a repository, and a question must not pass for a flag.
    flags: [...printing, ...(family === "codex" ? ["--skip-git-repo-check"] : []), question.replace(/^-/, "\n-")],
  })
  return { program: argv[0]!, args: argv.slice(1), cwd, env, timeoutMs: TIMEOUT_MS, keepBytes: LONGEST_ANSWER }
}

export const askOnce = (...request: Parameters<typeof plan>): Effect.Effect<string, GcError, Processes> =>
  Effect.gen(function* () {
    const [processes, spec] = [yield* Processes, yield* attempt(() => plan(...request))]
    const ran = yield* attemptPromise((signal) => processes.run({ ...spec, tag: orderedId("ask"), signal }))
    const failed = (how: string): Refusal => new Refusal("conflict", `${spec.program} ${how}`)
    if (ran.ended === "unstarted") return yield* failed(`did not start: ${ran.message}`)
    if (ran.ended !== "exited") return yield* failed(`gave no answer in ${formatDuration(TIMEOUT_MS)}.`)
    const said = redact(ran.stderr.trim() || ran.stdout.trim(), secretsIn(spec.env)).slice(-1000)
    if (ran.exitCode !== 0) return yield* failed(`exited with ${ran.exitCode}: ${said}`)
    if (ran.truncated) return yield* failed(`answered with over ${LONGEST_ANSWER} bytes.`)
    return ran.stdout.trim() || (yield* failed("gave an empty answer."))
  })
