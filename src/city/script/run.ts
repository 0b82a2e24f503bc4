// One turn of a scripted agent. It calls `gc` as any agent would, so the rules of its session apply to it.
import { spawn } from "node:child_process"
import { once } from "node:events"
import { text as readAll } from "node:stream/consumers"
import * as Effect from "effect/Effect"
import { attempt, attemptPromise } from "../../base/attempt.ts"
import { type GcError, InvalidInput, messageOf, Refusal } from "../../base/errors.ts"
import { parseJson } from "../../base/json.ts"
import { withTools } from "../../engine/tools.ts"
import { fill, shellVariables, type Situation, situationIn, type Work } from "./placeholders.ts"
import { type HookState, readAgentScript, type ScriptAction } from "./read.ts"

const ACTION_MINUTES = 5

export interface Stage {
  readonly env: NodeJS.ProcessEnv
  readonly log: (line: string) => Effect.Effect<void>
}

/** The command shares our terminal and process group, so that it shows in the session and ends with it. */
const call = ([program, ...args]: ReadonlyArray<string>, env: NodeJS.ProcessEnv, stdout: "inherit" | "pipe") =>
  Effect.tryPromise({
    try: async (signal) => {
      const options = { env: withTools(env), signal, timeout: ACTION_MINUTES * 60_000, killSignal: "SIGKILL" } as const
      const child = spawn(program!, args, { ...options, stdio: ["ignore", stdout, "inherit"] })
      const [[code], printed] = await Promise.all([once(child, "exit"), child.stdout ? readAll(child.stdout) : ""])
      const ending = child.killed ? `took over ${ACTION_MINUTES} minutes` : `exited with ${code ?? child.signalCode}`
      return { code: code as number | null, printed, ending }
    },
    catch: (error) => new Refusal("not_found", `could not be started: ${messageOf(error)}`),
  })

/** Each value is joined to its flag or follows `--`, so that none is taken for a flag. */
const wordsOf = (action: ScriptAction, situation: Situation): ReadonlyArray<string> => {
  const filled = (text = ""): string => fill(text, situation)
  const flag = (name: string, text: string | undefined): Array<string> =>
    filled(text) ? [`--${name}=${filled(text)}`] : []
  switch (action.kind) {
    case "bd_claim":
      return ["gc", "bd", "update", "--claim", "--", filled(action.text)]
    case "bd_update": {
      const { id, ...fields } = action.fields
      const pairs = Object.entries(action.metadata).map(([key, text]) => `--set-metadata=${key}=${filled(text)}`)
      const flags = Object.entries(fields).flatMap(([name, text]) => flag(name, text))
      return ["gc", "bd", "update", ...flags, ...pairs, "--", filled(id)]
    }
    case "mail_send": {
      const { to, subject, body } = action.fields
      const recipient = !to || to === "all" ? "--all" : `--to=${filled(to)}`
      return ["gc", "mail", "send", recipient, ...flag("subject", subject), ...flag("message", body)]
    }
    default:
      return ["/bin/sh", "-c", "text" in action ? action.text : ""]
  }
}

const shellEnvironment = (env: NodeJS.ProcessEnv, situation: Situation): NodeJS.ProcessEnv => ({
  ...Object.fromEntries(Object.entries(env).filter(([name]) => !name.startsWith("GC_SCRIPT_"))),
  ...shellVariables(situation),
  GIT_TERMINAL_PROMPT: "0",
})

const act = (action: ScriptAction, situation: Situation, { env, log }: Stage): Effect.Effect<void, GcError> =>
  Effect.gen(function* () {
    if (action.kind === "sleep_ms") return yield* Effect.sleep(action.number)
    if (action.kind === "log") return yield* log(yield* attempt(() => fill(action.text, situation)))
    const words = yield* attempt(() => wordsOf(action, situation))
    const around = action.kind === "shell" ? yield* attempt(() => shellEnvironment(env, situation)) : env
    const { code, ending } = yield* call(words, around, "inherit")
    if (code !== 0) return yield* new Refusal("conflict", ending)
  })

type Answer = Readonly<{ id?: unknown; title?: unknown; metadata?: object; ok?: boolean; bead_id?: string }>

/** The first thing that a `gc` command prints as JSON. Exit code 1 is also how `gc hook` says that there is no work. */
const ask = ({ env }: Stage, ...words: ReadonlyArray<string>): Effect.Effect<Answer | undefined, GcError> =>
  Effect.flatMap(call(["gc", ...words], env, "pipe"), ({ code, printed, ending }) => {
    const answer = parseJson(printed.trim())
    const [first] = [answer].flat() as Array<Answer | null | undefined>
    const isAnswer = answer !== undefined && first?.ok !== false && (code === 0 || code === 1)
    if (!isAnswer) return Effect.fail(new Refusal("conflict", `gc ${words[0]} ${ending}`))
    return Effect.succeed((code === 0 && first) || undefined)
  })

/** A custom `work_query` may give values that are not text. */
const workIn = (answer: Answer | undefined): Work | undefined => {
  if (typeof answer?.id !== "string") return undefined
  const asText = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value))
  const metadata = Object.entries(answer.metadata ?? {}).map(([key, value]) => [key, asText(value)] as const)
  return { id: answer.id, title: asText(answer.title ?? ""), metadata: Object.fromEntries(metadata) }
}

const claimsItsBead = (action: ScriptAction): boolean => action.kind === "bd_claim" && action.text === "{bead.id}"

/** The members of a pool all see the same bead first, so one that is going to claim does so as it looks. */
const findBead = (stage: Stage, claims: boolean): Effect.Effect<Work | undefined, GcError> =>
  Effect.gen(function* () {
    if (!claims) return workIn(yield* ask(stage, "hook"))
    const id = (yield* ask(stage, "hook", "--claim", "--json"))?.bead_id
    return id === undefined ? undefined : workIn(yield* ask(stage, "bd", "show", "--json", "--", id))
  })

/** Runs the setup, looks at the hook once, and runs the turn for what it finds. Gives the exit code. */
export const runAgentScript = (file: string, stage: Stage): Effect.Effect<number, GcError> =>
  Effect.gen(function* () {
    const mistake = (message: string, line?: number) => new InvalidInput([{ severity: "error", message, file, line }])
    const perform = (actions: ReadonlyArray<ScriptAction>, situation: Situation) =>
      Effect.gen(function* () {
        for (const action of actions) {
          if (action.kind === "exit") return action.number
          yield* Effect.mapError(act(action, situation, stage), ({ message }) =>
            mistake(`${action.kind}: ${message}`, action.line),
          )
        }
        return undefined
      })
    const { setup, turns } = yield* attemptPromise(() => readAgentScript(file))
    const situation = situationIn(stage.env)
    const early = yield* perform(setup, situation)
    if (early !== undefined) return early
    const turnFor = (state: HookState) => turns.find(({ hook }) => hook === state)?.actions
    const bead = yield* findBead(stage, turnFor("has_work")?.some(claimsItsBead) ?? false)
    const state = bead ? "has_work" : "empty"
    const turn = turnFor(state)?.filter((action) => !claimsItsBead(action))
    if (!turn) return yield* mistake(`no turn is for hook: ${state}`)
    return (yield* perform(turn, { ...situation, bead })) ?? 0
  })
