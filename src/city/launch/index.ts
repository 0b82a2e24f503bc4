// From an agent's config to what a runtime is asked to start. Planning changes nothing: `spec.prepare` does.
import { createHash } from "node:crypto"
import { mkdirSync } from "node:fs"
import { isGcError, Refusal } from "../../base/errors.ts"
import type { Environment } from "../../engine/worker/environment.ts"
import type { Agent, Roster } from "../config/agents.ts"
import { Settings } from "../config/settings.ts"
import { secretsIn } from "../../base/secrets.ts"
import { beacon } from "../prompts/hook-output.ts"
import { renderPrompt } from "../prompts/render.ts"
import { configuredWorkDir } from "../prompts/variables.ts"
import { chooseRuntime } from "../runtime/choose.ts"
import type { RuntimeChoice, SessionSpec } from "../runtime/service.ts"
import { commandOf } from "./command.ts"
import { agentEnvironment, configuredVariables, sessionEnvironment, upstreamOf } from "./environment.ts"
import { type Harness, harnessOf } from "./harness.ts"
import { type Screen, screenFrom } from "./screen.ts"
import type { Seat } from "./seat.ts"
import { commandsOf, setupOf, setupVariables, templateData } from "./setup.ts"

export type { Reading, Screen } from "./screen.ts"
export type { Seat } from "./seat.ts"

export interface Launch {
  readonly spec: SessionSpec
  readonly workDir: string
  readonly provider: string | undefined
  /** If it is known before the start. */
  readonly conversation: string | undefined
  /** To type once the agent is ready: a prompt that is not on the command line, and the agent's `nudge`. */
  readonly opening: string | undefined
}

/** Linux takes 128 KiB in one argument, and a runtime program may quote it. */
const LONGEST_ARGUMENT = 64 * 1024

/** Only `planLaunch` reports a mistake in the config, so that each is reported once. */
const leniently = <A>(read: () => A, otherwise: A): A => {
  try {
    return read()
  } catch (error) {
    if (isGcError(error)) return otherwise
    throw error
  }
}

export const workDirOf = ({ city }: Roster, agent: Agent, alias: string): string =>
  configuredWorkDir(city, agent, alias)

export const runtimeOf = ({ city }: Roster, agent: Agent, env: NodeJS.ProcessEnv): RuntimeChoice => {
  const own = agent.settings.text("session")
  const shared = own === "acp" ? undefined : chooseRuntime(city, env)
  // "tmux" only takes an agent out of a city that speaks ACP.
  return shared && !(own && shared.kind === "acp") ? shared : chooseRuntime(city, { ...env, GC_SESSION: own })
}

/** What to hide in all that a session of this agent shows. Longest first. */
export const secretsOf = (roster: Roster, agent: Agent, env: NodeJS.ProcessEnv): Array<string> => {
  const own = leniently(() => agentEnvironment(roster, agent, harnessOf(roster, agent), env), {})
  const upstream = leniently(() => upstreamOf(roster, agent), undefined)
  // An upstream may put its key in a variable of any name.
  const keys = ["api_key", "auth_token"].map((field) => ({ [field]: own[upstream?.text(`${field}_env`) ?? ""] }))
  return [...new Set(secretsIn(env, own, ...keys))]
}

/** A `start_command` may be any program, so it is handed a prompt only if `prompt_mode` or its protocol says how. */
const takesPrompt = ({ provider, settings }: Harness, isAcp: boolean): boolean =>
  provider !== undefined || isAcp || (settings.text("prompt_mode") || "none") !== "none"

const promptOf = (roster: Roster, agent: Agent, seat: Seat, workDir: string, warnings: Array<string>): string => {
  const text = renderPrompt(roster, agent, { name: seat.alias, workDir }, (warning) => warnings.push(warning))
  return `${beacon(roster.city.name, seat.alias, new Date())}\n\n${text}`.trimEnd()
}

/** Throws a `GcError` that says what to change. */
export const planLaunch = (roster: Roster, agent: Agent, seat: Seat, env: NodeJS.ProcessEnv): Launch => {
  const harness = harnessOf(roster, agent)
  const { provider } = harness
  const { kind } = runtimeOf(roster, agent, env)
  if (kind === "acp" && provider && !harness.starter && !harness.settings.boolean("supports_acp"))
    throw new Refusal(
      "invalid_argument",
      `${agent.address} is to speak ACP, and its provider ${provider.key} does not set supports_acp.`,
    )
  screenFrom(harness.settings)
  const workDir = workDirOf(roster, agent, seat.alias)
  const data = templateData(roster, agent, seat, workDir)
  const variables = sessionEnvironment(roster, agent, harness, { seat, workDir, env })
  const warnings: Array<string> = []
  const prompt = takesPrompt(harness, kind === "acp") ? promptOf(roster, agent, seat, workDir, warnings) : undefined
  const isFitForArgument = (text: string): boolean =>
    Buffer.byteLength(text) <= LONGEST_ARGUMENT &&
    !text.includes("\0") &&
    ![...secretsOf(roster, agent, env), ...secretsIn({ store: seat.store })].some((secret) => text.includes(secret))
  const command = commandOf({
    harness,
    data,
    isAcp: kind === "acp",
    local: kind === "exec" ? undefined : { path: variables["PATH"] },
    conversation: seat.conversation,
    flags: [],
    prompt: prompt !== undefined && isFitForArgument(prompt) ? prompt : undefined,
  })
  const typed = [command.holdsPrompt || command.resumes ? undefined : prompt, agent.settings.text("nudge")]
  return {
    spec: {
      argv: command.argv,
      cwd: workDir,
      env: { ...variables, ...(prompt !== undefined && { GC_STARTUP_PROMPT_DELIVERED: "1" }) },
      ...setupOf(roster, agent, seat, data),
      terminal: { attach: agent.settings.boolean("attach") ?? true, mouse: agent.settings.text("mouse_mode") === "on" },
      prepare: async ({ mayCreate }) => {
        if (mayCreate) mkdirSync(workDir, { recursive: true })
        return warnings
      },
    },
    workDir,
    provider: provider?.key,
    conversation: command.conversation,
    opening: typed.filter((text) => text?.trim()).join("\n\n") || undefined,
  }
}

/** `session_live`, to run again when the config changes. */
export const liveCommands = (
  roster: Roster,
  agent: Agent,
  seat: Seat,
  env: NodeJS.ProcessEnv,
): { commands: Array<string>; cwd: string; env: Environment } => {
  const workDir = workDirOf(roster, agent, seat.alias)
  const commands = commandsOf(agent, "session_live", templateData(roster, agent, seat, workDir))
  const variables = sessionEnvironment(roster, agent, harnessOf(roster, agent), { seat, workDir, env })
  return { commands, cwd: workDir, env: { ...variables, ...(commands.length > 0 && setupVariables(roster, seat)) } }
}

/** Changes when a running session needs a restart to follow the config. */
export const fingerprintOf = (roster: Roster, agent: Agent): string => {
  const facts = (): unknown => {
    const harness = harnessOf(roster, agent)
    const { provider, starter, settings } = harness
    const upstream = upstreamOf(roster, agent)
    return [
      starter?.text("start_command") ?? provider?.commandLine,
      agent.settings.text("session") === "acp" && [settings.text("acp_command"), provider?.acpArgs],
      Object.entries(configuredVariables(roster, harness)).toSorted(),
      upstream?.layers.map(({ values }) => ({ ...values, description: undefined })),
      workDirOf(roster, agent, agent.address),
      ["pre_start", "session_setup"].map((key) => agent.settings.list(key) ?? []),
      agent.path("session_setup_script"),
    ]
  }
  return createHash("sha256")
    .update(JSON.stringify(leniently(facts, "broken")))
    .digest("hex")
    .slice(0, 16)
}

export const screenOf = (roster: Roster, agent: Agent): Screen =>
  leniently(() => screenFrom(harnessOf(roster, agent).settings), screenFrom(new Settings([])))
