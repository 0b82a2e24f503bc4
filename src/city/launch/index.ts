// From an agent's config to what a runtime is asked to start. Files are written later, by `spec.prepare`.
import { join } from "node:path"
import { isGcError, Refusal } from "../../base/errors.ts"
import type { Environment } from "../../engine/worker/environment.ts"
import type { Agent, Roster } from "../config/agents.ts"
import { Settings } from "../config/settings.ts"
import { secretsIn } from "../../base/secrets.ts"
import { configuredWorkDir } from "../prompts/variables.ts"
import { chooseRuntime } from "../runtime/choose.ts"
import type { RuntimeChoice, SessionSpec } from "../runtime/service.ts"
import { asServed, knownSecrets } from "../supervisor/environment.ts"
import { journalsOf, type Source, sourceOf } from "../transcripts/source.ts"
import { acpOf } from "./acp.ts"
import { commandOf } from "./command.ts"
import { agentEnvironment, sessionEnvironment, upstreamOf } from "./environment.ts"
import { hashOfLaunch } from "./fingerprint.ts"
import { harnessOf } from "./harness.ts"
import { furnish, outfitOf } from "./outfit.ts"
import { isFitForArgument, REMINDER, startingPrompt, takesPrompt } from "./prompt.ts"
import { dialogsOf, type Screen, screenFrom } from "./screen.ts"
import type { Seat } from "./seat.ts"
import { commandsOf, setupOf, setupVariables, templateData } from "./setup.ts"

export type { Reading, Screen } from "./screen.ts"
export type { Seat } from "./seat.ts"

export interface Launch {
  readonly spec: SessionSpec
  readonly workDir: string
  readonly provider: string | undefined
  readonly transcripts: Source | undefined
  /** If it is known before the start. */
  readonly conversation: string | undefined
  /**
   * To type once the agent is ready: a prompt that cannot go on the command line, and the agent's `nudge`. It does not
   * depend on `seat.conversation`, which a hook may have recorded by the time that this is asked for.
   */
  readonly opening: string | undefined
}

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
  const own = leniently(() => agentEnvironment(roster, agent, harnessOf(roster, agent), asServed(env)), {})
  const upstream = leniently(() => upstreamOf(roster, agent), undefined)
  // An upstream may put its key in a variable of any name.
  const keys = ["api_key", "auth_token"].map((field) => ({ [field]: own[upstream?.text(`${field}_env`) ?? ""] }))
  return [...new Set(knownSecrets(env, own, ...keys))]
}

/** Throws a `GcError` that says what to change. */
export const planLaunch = (roster: Roster, agent: Agent, seat: Seat, env: NodeJS.ProcessEnv): Launch => {
  const harness = harnessOf(roster, agent)
  const { provider } = harness
  const { kind } = runtimeOf(roster, agent, env)
  const isAcp = kind === "acp"
  if (isAcp && provider && !harness.starter && !harness.settings.boolean("supports_acp"))
    throw new Refusal(
      "invalid_argument",
      `${agent.address} is to speak ACP, and its provider ${provider.key} does not set supports_acp.`,
    )
  const screen = screenFrom(harness.settings)
  const workDir = workDirOf(roster, agent, seat.alias)
  const fitting = { alias: seat.alias, workDir, isAcp }
  const data = templateData(roster, agent, seat, workDir)
  const variables = sessionEnvironment(roster, agent, harness, { seat, workDir, env })
  const outfit = outfitOf(roster, agent, harness, fitting)
  const warnings = [...outfit.warnings]
  const prompt = takesPrompt(harness, isAcp)
    ? startingPrompt(roster, agent, fitting, outfit.skills, (warning) => warnings.push(warning))
    : undefined
  const nudge = agent.settings.text("nudge")
  const secrets = (): Array<string> => [...secretsOf(roster, agent, env), ...secretsIn({ store: seat.store })]
  const command = commandOf({
    harness,
    data,
    isAcp,
    local: kind === "exec" ? undefined : { path: variables["PATH"] },
    conversation: seat.conversation,
    flags: outfit.flags,
    prompt: prompt !== undefined && isFitForArgument(prompt, secrets()) ? prompt : undefined,
    reminder: !nudge && (seat.origin === "pool" || seat.trigger !== undefined) ? REMINDER : undefined,
  })
  const journals = journalsOf(roster.city.path)
  const model = provider?.selections.get("model")?.value
  const typed = [command.lacksPrompt ? prompt : undefined, nudge]
  return {
    spec: {
      argv: command.argv,
      cwd: workDir,
      env: { ...variables, ...(prompt !== undefined && { GC_STARTUP_PROMPT_DELIVERED: "1" }) },
      ...setupOf(roster, agent, seat, data),
      terminal: {
        attach: agent.settings.boolean("attach") ?? true,
        mouse: agent.settings.text("mouse_mode") === "on",
        dialogs: dialogsOf(
          harness,
          screen,
          seat.conversation !== undefined && command.conversation === seat.conversation,
        ),
      },
      ...(isAcp && { acp: { ...acpOf(harness, outfit.servers), journal: join(journals, `${seat.id}.jsonl`) } }),
      prepare: async ({ mayCreate }) => [
        ...warnings,
        ...furnish(roster, agent, outfit, { workDir, env: variables, mayCreate }),
      ],
    },
    workDir,
    provider: provider?.key,
    transcripts: isAcp
      ? { format: "acp", root: journals, provider: harness.kin ?? provider?.key ?? "acp", model }
      : sourceOf(harness.kin, variables, workDir),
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
export const fingerprintOf = (roster: Roster, agent: Agent): string =>
  leniently(() => hashOfLaunch(roster, agent), "broken")

const screens = new WeakMap<Agent, Screen>()

export const screenOf = (roster: Roster, agent: Agent): Screen => {
  if (!screens.has(agent))
    screens.set(
      agent,
      leniently(() => screenFrom(harnessOf(roster, agent).settings), screenFrom(new Settings([]))),
    )
  return screens.get(agent)!
}
