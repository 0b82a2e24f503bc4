// The agent programs that gc knows how to start, each as the table that a city would write for it.
import type { Table } from "../config/section.ts"
import { CLAUDE_SCREENS, CODEX_SCREENS, GEMINI_SCREENS } from "./screens.ts"

export interface Preset {
  readonly table: Table
  /**
   * Present if the preset lets its agent act without asking. Each is a table for `[providers.<name>]`:
   * `unrestricted` says so outright, and `restricted` makes the agent ask.
   */
  readonly permissions?: { readonly unrestricted: Table; readonly restricted: Table }
}

const words = (text: string): Array<string> => text.split(/\s+/).filter(Boolean)

/** `flags` maps each value to its flags. An option with no default may also be left empty. */
const option = (
  key: string,
  flags: Record<string, string>,
  fallback = "",
  alias?: (flags: string, value: string) => string,
): Table => ({
  key,
  label: key.replaceAll("_", " "),
  type: "select",
  default: fallback,
  choices: Object.entries(fallback ? flags : { "": "", ...flags }).map(([value, text]) => ({
    value,
    label: value || "default",
    flag_args: words(text),
    flag_aliases: text && alias?.(text, value) ? [words(alias(text, value))] : [],
  })),
})

/** Each of `values` follows `flag`. One that is written `name=id` is chosen by its name and passes its id. */
const each = (flag: string, values: string): Record<string, string> =>
  Object.fromEntries(words(values).map((value) => [value.split("=")[0]!, `${flag}${value.split("=").at(-1)!}`]))

const models = (values: string): Table => option("model", each("--model ", values))
const modelsWithShortFlag = (values: string): Table =>
  option("model", each("--model ", values), "", (flags) => flags.replace("--model", "-m"))
const efforts = (values: string): Table => option("effort", each("--effort ", values))

const program = (name: string, command: string, processes: string, rest: Table): Table => ({
  display_name: name,
  command,
  process_names: words(processes),
  prompt_mode: "arg",
  instructions_file: "AGENTS.md",
  ...rest,
})

const resume = (flag: string): Table => ({
  resume_flag: flag,
  resume_style: flag.startsWith("-") ? "flag" : "subcommand",
})
const ready = (millis: number, prefix?: string): Table => ({
  ready_delay_ms: millis,
  ...(prefix && { ready_prompt_prefix: `${prefix} ` }),
})

/** A preset whose `permission_mode` starts as "unrestricted". */
const withModes = (
  table: Table,
  modes: Record<string, string>,
  {
    restricted = "auto-edit",
    fallback = "unrestricted",
    options = [] as Array<Table>,
    defaults = {},
    aliases = {} as Record<string, string>,
  },
): Preset => ({
  table: {
    ...table,
    permission_modes: Object.fromEntries(Object.entries(modes).filter(([, flags]) => flags)),
    option_defaults: { permission_mode: "unrestricted", ...defaults },
    options_schema: [option("permission_mode", modes, fallback, (_, mode) => aliases[mode] ?? ""), ...options],
  },
  permissions: {
    unrestricted: { option_defaults: { permission_mode: "unrestricted" } },
    restricted: { option_defaults: { permission_mode: restricted } },
  },
})

/** A preset with a flag among its `args` that stops the agent from asking. */
const withFlag = (table: Table, args: string, flag: string, acpArgs?: string): Preset => {
  const keeping = (isKept: (arg: string) => boolean): Table => ({
    args: words(args).filter(isKept),
    ...(acpArgs && { acp_args: words(acpArgs).filter(isKept) }),
  })
  const unrestricted = keeping(() => true)
  return {
    table: { ...table, ...unrestricted },
    permissions: { unrestricted, restricted: keeping((arg) => arg !== flag) },
  }
}

/** For a program whose screens are known, the delay only bounds the wait, and text typed too soon is lost. */
const SLOW_START_MS = 30_000
const HOOKS = { supports_hooks: true }
const ACP = { ...HOOKS, supports_acp: true, acp_args: ["acp"] }
const BY_FLAG = { prompt_mode: "flag", prompt_flag: "--prompt" }

const openCode = (name: string, rest: Table): Preset => {
  const unrestricted = { env: { OPENCODE_PERMISSION: '{"*":"allow"}' } }
  return {
    table: program(name, "opencode", "opencode node bun", { ...ready(8000), ...ACP, ...unrestricted, ...rest }),
    permissions: { unrestricted, restricted: { env: { OPENCODE_PERMISSION: '{"*":"ask"}' } } },
  }
}

const claude = withModes(
  program("Claude Code", "claude", "node claude", {
    ...ready(SLOW_START_MS, "❯"),
    ...CLAUDE_SCREENS,
    ...resume("--resume"),
    ...HOOKS,
    supports_acp: true,
    emits_permission_warning: true,
    instructions_file: "CLAUDE.md",
    fork_flag: "--fork-session",
    print_args: ["-p"],
    title_model: "haiku",
    upstream_env: { base_url: "ANTHROPIC_BASE_URL", api_key: "ANTHROPIC_API_KEY", auth_token: "ANTHROPIC_AUTH_TOKEN" },
  }),
  {
    ...each("--permission-mode ", "auto-edit=acceptEdits full-auto=dontAsk plan"),
    unrestricted: "--dangerously-skip-permissions",
  },
  {
    fallback: "auto-edit",
    aliases: { unrestricted: "--permission-mode bypassPermissions" },
    defaults: { effort: "max" },
    options: [
      efforts("low medium high xhigh max"),
      modelsWithShortFlag(`claude-opus-5 claude-opus-5[1m] claude-sonnet-5 claude-fable-5 fable-5=claude-fable-5
        opus=claude-opus-4-8 opus-5=claude-opus-5 opus-4-7=claude-opus-4-7 sonnet=claude-sonnet-5
        sonnet-5=claude-sonnet-5 sonnet-4-6=claude-sonnet-4-6 haiku=claude-haiku-4-5-20251001`),
    ],
  },
)

const codex = withModes(
  program("Codex CLI", "codex", "codex codex-raw", {
    ...ready(SLOW_START_MS, "›"),
    ...CODEX_SCREENS,
    ...resume("resume"),
    ...HOOKS,
    print_args: ["exec"],
    title_model: "o4-mini",
    upstream_env: { base_url: "OPENAI_BASE_URL", api_key: "OPENAI_API_KEY" },
  }),
  {
    // It refuses a second --sandbox, which the option of that name would be.
    suggest: "--ask-for-approval on-request -c sandbox_mode=read-only",
    "auto-edit": "--ask-for-approval on-request -c sandbox_mode=workspace-write",
    unrestricted: "--dangerously-bypass-approvals-and-sandbox",
  },
  {
    aliases: { unrestricted: "--yolo", "auto-edit": "--full-auto" },
    defaults: { model: "gpt-5.5", effort: "xhigh" },
    options: [
      modelsWithShortFlag("gpt-5.6-sol gpt-5.6-terra gpt-5.6-luna gpt-5.5 gpt-5.3-codex o3 o4-mini"),
      option("sandbox", {
        "read-only": "--sandbox read-only",
        "network-off": "-c sandbox_workspace_write.network_access=false",
      }),
      option("effort", each("-c model_reasoning_effort=", "low medium high xhigh"), "", (flags) =>
        flags.replace(/=(.*)/, '="$1"'),
      ),
    ],
  },
)

const gemini = withModes(
  program("Gemini CLI", "gemini", "gemini node", {
    ...ready(SLOW_START_MS, ">"),
    ...GEMINI_SCREENS,
    supports_acp: true,
    acp_args: ["--acp"],
    ...resume("--resume"),
    ...HOOKS,
    print_args: ["-p"],
    title_model: "gemini-2.5-flash",
    upstream_env: { base_url: "GOOGLE_GEMINI_BASE_URL", api_key: "GEMINI_API_KEY" },
  }),
  each("--approval-mode ", "default auto-edit=auto_edit plan unrestricted=yolo"),
  { aliases: { unrestricted: "--yolo" }, options: [modelsWithShortFlag("gemini-2.5-pro gemini-2.5-flash")] },
)

const grok = withModes(
  program("Grok Build", "grok", "grok", {
    ...ready(12_000),
    ...resume("--resume"),
    prompt_mode: "none",
    print_args: ["-p"],
    title_model: "grok-composer-2.5-fast",
    upstream_env: { api_key: "XAI_API_KEY" },
  }),
  each("--permission-mode ", "default auto-edit=acceptEdits plan full-auto=dontAsk unrestricted=bypassPermissions"),
  {
    defaults: { model: "grok-composer-2.5-fast" },
    options: [
      efforts("low medium high xhigh max"),
      modelsWithShortFlag("grok-build grok-composer-2.5 grok-composer-2.5-fast"),
    ],
  },
)

const antigravity = withModes(
  program("Antigravity", "agy", "agy", {
    ...ready(5000, ">"),
    ...resume("--conversation"),
    ...HOOKS,
    prompt_mode: "flag",
    prompt_flag: "--prompt-interactive",
    print_args: ["--print"],
  }),
  { unrestricted: "--dangerously-skip-permissions", standard: "", ...each("--mode ", "accept-edits plan") },
  {
    restricted: "accept-edits",
    options: [
      efforts("low medium high"),
      models(`gemini-3.6-flash-high gemini-3.6-flash-medium gemini-3.6-flash-low gemini-3.5-flash-high
        gemini-3.5-flash-medium gemini-3.5-flash-low gemini-3.1-pro-high gemini-3.1-pro-low claude-sonnet-4-6
        claude-opus-4-6-thinking gpt-oss-120b-medium`),
      option("sandbox", { enabled: "--sandbox" }),
    ],
  },
)

/** In the order in which they are offered. */
export const PRESETS: Readonly<Record<string, Preset>> = {
  claude,
  codex,
  gemini,
  grok,
  kimi: withFlag(
    program("Kimi Code CLI", "kimi", "kimi python", {
      ...ready(5000),
      ...resume("--session"),
      ...ACP,
      prompt_mode: "none",
      accept_startup_dialogs: false,
      print_args: ["--quiet", "--prompt"],
      title_model: "kimi-k2.6",
      upstream_env: { base_url: "KIMI_BASE_URL", api_key: "KIMI_API_KEY" },
      options_schema: [modelsWithShortFlag("kimi-k2.6 kimi-k2-thinking-turbo")],
    }),
    "--yolo --no-thinking",
    "--yolo",
    "--yolo --no-thinking acp",
  ),
  kiro: withFlag(
    program("Kiro", "kiro-cli", "kiro-cli kiro node", {
      ...ready(5000),
      ...ACP,
      accept_startup_dialogs: false,
      acp_args: words("acp --agent gascity"),
      upstream_env: { api_key: "KIRO_API_KEY" },
    }),
    "chat --no-interactive --agent gascity --trust-all-tools",
    "--trust-all-tools",
  ),
  cursor: withFlag(
    program("Cursor Agent", "cursor-agent", "cursor-agent", {
      ...ready(10_000, "→"),
      ...resume("--resume"),
      ...HOOKS,
      upstream_env: { api_key: "CURSOR_API_KEY" },
      options_schema: [option("mcp_approval", { prompt: "", approve: "--approve-mcps" }, "prompt")],
    }),
    "-f",
    "-f",
  ),
  copilot: withFlag(
    program("GitHub Copilot", "copilot", "copilot", {
      ...ready(5000, "❯"),
      ...resume("--resume"),
      ...HOOKS,
      prompt_mode: "none",
      upstream_env: {
        base_url: "COPILOT_PROVIDER_BASE_URL",
        api_key: "COPILOT_PROVIDER_API_KEY",
        auth_token: "COPILOT_GITHUB_TOKEN",
      },
    }),
    "--yolo",
    "--yolo",
  ),
  amp: withFlag(
    program("Sourcegraph AMP", "amp", "amp", {
      ...resume("threads continue"),
      upstream_env: { base_url: "AMP_URL", api_key: "AMP_API_KEY" },
    }),
    "--dangerously-allow-all --no-ide",
    "--dangerously-allow-all",
  ),
  opencode: openCode("OpenCode", {
    ...BY_FLAG,
    ...resume("--session"),
    accept_startup_dialogs: false,
    options_schema: [
      modelsWithShortFlag("opencode/deepseek-v4-flash-free opencode/nemotron-3-super-free opencode/big-pickle"),
    ],
  }),
  mimocode: withFlag(
    program("MiMo Code", "mimo", "mimo .mimocode node bun", {
      ...ready(8000),
      ...resume("--session"),
      ...BY_FLAG,
      ...ACP,
      options_schema: [
        modelsWithShortFlag(`mimo/mimo-auto xiaomi/mimo-v2.5-pro xiaomi/mimo-v2.5
          xiaomi-token-plan-sgp/mimo-v2.5-pro xiaomi-token-plan-sgp/mimo-v2.5`),
      ],
    }),
    "--never-ask",
    "--never-ask",
  ),
  groq: openCode("Groq (OpenCode)", {
    prompt_mode: "none",
    title_model: "groq/openai/gpt-oss-20b",
    option_defaults: { model: "groq/openai/gpt-oss-120b" },
    options_schema: [
      models(`groq/openai/gpt-oss-120b groq/openai/gpt-oss-20b groq/llama-3.3-70b-versatile groq/llama-3.1-8b-instant
        groq/qwen/qwen3-32b groq/meta-llama/llama-4-scout-17b-16e-instruct`),
    ],
  }),
  cerebras: openCode("Cerebras (OpenCode)", {
    prompt_mode: "none",
    title_model: "cerebras/gpt-oss-120b",
    option_defaults: { model: "cerebras/gpt-oss-120b" },
    options_schema: [models("cerebras/gpt-oss-120b cerebras/zai-glm-4.7 cerebras/qwen-3-235b-a22b-instruct-2507")],
  }),
  auggie: { table: program("Auggie CLI", "auggie", "auggie", { ...resume("--resume"), args: ["--allow-indexing"] }) },
  pi: {
    table: program("Pi Coding Agent", "pi", "pi node bun", {
      ...ready(8000),
      ...resume("--session"),
      ...HOOKS,
      args: ["-e", ".pi/extensions/gc-hooks.js"],
      options_schema: [option("model", { "ollama-cloud-gpt-oss-20b": "--provider ollama-cloud --model gpt-oss:20b" })],
    }),
  },
  omp: {
    table: program("Oh My Pi (OMP)", "omp", "omp node bun", {
      ...resume("--resume"),
      ...HOOKS,
      args: ["--hook", ".omp/hooks/gc-hook.ts"],
    }),
  },
  antigravity,
}
