// The keys of agents, of the tables that change them, and of named sessions.
import {
  type Field,
  type Fields,
  about,
  accumulated,
  boolean,
  count,
  duration,
  each,
  environment,
  noEffect,
  oneOf,
  required,
  table,
  text,
  textMap,
  texts,
} from "./field.ts"
import { budgetKeys } from "./usage.ts"

const scope: Field = about(
  "Whether it serves the city or each rig. By default, an imported one serves both.",
  oneOf("city", "rig"),
)
export const promptMode: Field = about("How the prompt reaches the program.", oneOf("arg", "flag", "none"))
export const sessionLimit: Field = about("The most sessions at once, or -1 for no limit.", {
  kind: "integer",
  least: -1,
})
export const sleepAfter: Field = { kind: "duration", or: "off" }
/** Regular expressions, tried on the last lines of a session's output. */
export const SCREEN: Fields = {
  ready_pattern: about("What its screen shows when it waits for input. It replaces ready_prompt_prefix.", text),
  busy_pattern: about("What its screen shows while it works.", text),
  receipt_pattern: about("What it shows once more each time that it takes a message.", text),
  blocked_patterns: about("For each reason, such as login, what its screen shows when it cannot go on.", textMap),
}
export const GUESSWORK: Fields = {
  ...noEffect("a session's process is watched directly, not looked for by name", { process_names: texts }),
  ...noEffect("the warning is turned off where the config chooses the unrestricted mode", {
    emits_permission_warning: boolean,
  }),
}
const wakeMode: Field = about("Whether a woken session continues its conversation.", oneOf("resume", "fresh"))
const sessionMode = about("Whether it runs all the time, or only when there is work.", oneOf("on_demand", "always"))

const BY_DIRECTORY = "skills and MCP servers are found in skills/ and mcp/"
const POOL_KEYS = { drain_timeout: duration, ...each("on_boot on_death", text) }

const SAFEGUARDS: Fields = {
  fallback_provider: about("The provider to run on while its own is out of quota.", text),
  quota_wait: about("How long a quota is taken to be out, if the screen does not say.", duration),
  step_deadline: about("How long it may hold a step before it is nudged.", { kind: "duration", or: "off" }),
  step_deadline_grace: about("How long after that nudge the step is taken from it.", duration),
}

const PATCHABLE: Fields = {
  ...SAFEGUARDS,
  dir: about("The rig that it serves, which starts its address.", text),
  scope,
  suspended: about("Keeps it from taking work.", boolean),
  work_dir: about("Where it works. A template.", text),
  provider: about("A name in [providers].", text),
  prompt_template: about("Its prompt, relative to the pack. By default, prompt.template.md in its directory.", text),
  ...each("inject_fragments append_fragments", about("Template fragments that follow its prompt.", texts)),
  env: about("Variables for its sessions and its prompt.", environment),
  default_sling_formula: about("The formula that wraps work slung to it.", text),
  max_active_sessions: sessionLimit,
  min_active_sessions: about("The fewest sessions to keep running.", count),
  scale_check: about("A command that prints how many sessions are wanted.", text),
  option_defaults: about("Choices among its provider's options.", textMap),
  start_command: about("A command to run in place of a provider.", text),
  nudge: about("What is typed into a session once it is ready.", text),
  pre_start: about("Commands to run before a session starts.", texts),
  depends_on: about("Agents that must start before it.", texts),
  ...budgetKeys("budget", "it may use in a day"),
  session: oneOf("acp", "tmux"),
  lifecycle: oneOf("one_shot"),
  wake_mode: wakeMode,
  mouse_mode: oneOf("on", "off"),
  sleep_after_idle: sleepAfter,
  ...noEffect("idle_timeout goes by silence alone", { assigned_work_defer_limit: count }),
  ...each("idle_timeout max_session_age max_session_age_jitter", duration),
  ...each("tmux_alias upstream session_setup_script overlay_dir resume_command", text),
  ...each("args install_agent_hooks session_setup session_live", texts),
  ...each("hooks_installed inject_assigned_skills attach", boolean),
  ...noEffect(BY_DIRECTORY, each("skills mcp", texts)),
}

/** `agents/<name>/agent.toml`. */
export const AGENT: Fields = {
  name: about("In agent.toml, the directory's name counts instead.", text),
  description: text,
  ...PATCHABLE,
  work_query: about("A command that prints its next work. A template.", text),
  sling_query: about("A command that routes work to it. A template.", text),
  ...POOL_KEYS,
  ...SCREEN,
  prompt_mode: promptMode,
  ready_delay_ms: count,
  ...each("prompt_flag ready_prompt_prefix namepool", text),
  ...GUESSWORK,
  ...noEffect("an agent no longer stands in for another of its name", { fallback: boolean }),
}

export const INLINE_AGENT: Fields = { ...AGENT, name: required(text) }

const CHANGES: Fields = {
  ...PATCHABLE,
  env_remove: about("Variables to take out of env.", texts),
  inject_fragments_append: texts,
  pool: table({ max: sessionLimit, min: count, check: text, ...POOL_KEYS }),
  ...each("pre_start_append session_setup_append session_live_append install_agent_hooks_append", texts),
  ...noEffect(BY_DIRECTORY, each("skills_append mcp_append", texts)),
}

export const AGENT_PATCH: Fields = { name: required(about("The agent to change.", text)), ...CHANGES }
export const AGENT_OVERRIDE: Fields = { agent: required(about("The rig's agent to change.", text)), ...CHANGES }

export const agentDefaults: Field = about(
  "Values for agents that set none.",
  table({
    ...each("provider default_sling_formula", text),
    append_fragments: accumulated,
    upstream: text,
    ...SAFEGUARDS,
    ...noEffect("agents do not inherit it. Set it on each agent", { wake_mode: wakeMode }),
    ...noEffect("a model is chosen in option_defaults", { model: text }),
    ...noEffect("nothing restricts what a session may override", each("allow_overlay allow_env_override", accumulated)),
    ...noEffect(BY_DIRECTORY, each("skills mcp", accumulated)),
  }),
)

export const NAMED_SESSION: Fields = {
  name: about("By default, its template's.", text),
  template: required(about("The agent that it is a session of.", text)),
  scope,
  dir: text,
  mode: sessionMode,
}

export const NAMED_SESSION_PATCH: Fields = { ...each("dir name template", text), mode: sessionMode }
