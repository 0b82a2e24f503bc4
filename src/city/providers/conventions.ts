// How each preset's program is given hooks, skills, MCP servers and leave to run gc.
import { stringify } from "smol-toml"
import type { Table } from "../config/section.ts"
import * as hooks from "./hooks.ts"

/** `toml` holds tables of tables only, so that it can follow whatever a file already has. */
export type Content =
  { readonly json: Table } | { readonly toml: Readonly<Record<string, Table>> } | { readonly text: string }

/** A path in the work directory or, with `flag`, the name of a private file that the flag points at. */
export interface Spot {
  readonly file: string
  readonly flag?: string
  /** The path in the work directory to use instead, if the config passes that flag itself. */
  readonly otherwise?: string
}

export type Part = (Spot & Content) | { readonly words: ReadonlyArray<string> }

export interface Server {
  readonly command: string | undefined
  readonly args: ReadonlyArray<string>
  readonly env: Readonly<Record<string, string>>
  readonly url: string | undefined
  readonly headers: Readonly<Record<string, string>>
}

export interface Conventions {
  readonly always?: ReadonlyArray<Part>
  readonly hooks?: ReadonlyArray<Part>
  /** The same hooks as files, for `install_agent_hooks` on an agent whose command line is another program's. */
  readonly guestHooks?: ReadonlyArray<Part>
  readonly restricted?: ReadonlyArray<Part>
  readonly unrestricted?: ReadonlyArray<Part>
  /** Settings of the city and of overlays that go to a private file, and not to the work directory. */
  readonly gathers?: { readonly into: Spot; readonly files: ReadonlyArray<string> }
  readonly skills?: string
  readonly mcp?: Spot & { readonly key: string; readonly entry: (server: Server) => Table }
  /** Variables that stand for `accept_startup_dialogs`, where that is better than answering. */
  readonly trusted?: Readonly<Record<string, string>>
  /** What a trust dialog shows while its answer of yes is the chosen one. */
  readonly trusting?: RegExp
  /** What shows that a conversation is back, for a program that offers its prompt sooner and drops what is typed there. */
  readonly resumed?: RegExp
}

/** What an agent needs for its work. The rest of gc can run any command, or change the config that restricts it. */
export const WORK_COMMANDS: ReadonlyArray<string> = [
  "bd",
  ...["bd", "hook", "prime", "ready", "mail", "handoff", "status", "convoy status"].map((words) => `gc ${words}`),
  ...["drain-ack", "drain-check", "heartbeat", "request-restart"].map((word) => `gc runtime ${word}`),
]
/** It runs any other gc command. */
export const NOT_WORK = "gc hook run"

const local = ({ command, args, env }: Server): Table => ({ command, args, env })
const typed = (server: Server): Table =>
  server.url ? { type: "http", url: server.url, headers: server.headers } : local(server)

const CLAUDE_SETTINGS: Spot = { flag: "--settings", file: "settings.json", otherwise: ".claude/settings.local.json" }

const claude: Conventions = {
  // Typed text would be taken for keys in vim mode, and a recap is a call to the model that nobody reads.
  always: [{ ...CLAUDE_SETTINGS, json: { editorMode: "normal", awaySummaryEnabled: false } }],
  hooks: [{ ...CLAUDE_SETTINGS, json: hooks.CLAUDE_HOOKS }],
  guestHooks: [{ file: ".claude/settings.local.json", json: hooks.CLAUDE_HOOKS }],
  restricted: [
    {
      ...CLAUDE_SETTINGS,
      json: { permissions: { allow: WORK_COMMANDS.map((words) => `Bash(${words} *)`), ask: [`Bash(${NOT_WORK} *)`] } },
    },
  ],
  unrestricted: [{ ...CLAUDE_SETTINGS, json: { skipDangerousModePermissionPrompt: true } }],
  gathers: { into: CLAUDE_SETTINGS, files: ["hooks/claude.json", ".claude/settings.json"] },
  skills: ".claude/skills",
  mcp: { flag: "--mcp-config", file: "mcp.json", key: "mcpServers", entry: typed },
  trusting: /❯ (\d\. )?Yes, (I trust|proceed)/,
}

const codexRule = (words: string, decision: string): string =>
  `prefix_rule(pattern=${JSON.stringify(words.split(" "))}, decision="${decision}")\n`

const codex: Conventions = {
  // Its shared server would not have this session's variables, and a login shell's profile may take gc off the PATH.
  always: [{ words: ["--no-daemon"] }, { words: ["-c", "allow_login_shell=false"] }],
  hooks: [{ words: hooks.CODEX_HOOK_FLAGS }],
  guestHooks: [{ file: ".codex/hooks.json", json: hooks.CODEX_HOOKS }],
  restricted: [
    {
      file: ".codex/rules/gascity.rules",
      text: [...WORK_COMMANDS.map((words) => codexRule(words, "allow")), codexRule(NOT_WORK, "prompt")].join(""),
    },
  ],
  skills: ".agents/skills",
  mcp: {
    file: ".codex/config.toml",
    key: "mcp_servers",
    entry: (server) => (server.url ? { url: server.url, http_headers: server.headers } : local(server)),
  },
  trusting: /^[›>] \d\. (Trust (all )?and continue|Yes, continue)/m,
}

const GEMINI_POLICY = ".gemini/gascity-policy.toml"

const geminiRule = (commandPrefix: ReadonlyArray<string>, decision: string, priority: number): Table => ({
  toolName: "run_shell_command",
  commandPrefix,
  decision,
  priority,
})

const gemini: Conventions = {
  hooks: [{ file: ".gemini/settings.json", json: hooks.GEMINI_HOOKS }],
  restricted: [
    {
      file: GEMINI_POLICY,
      text: stringify({ rule: [geminiRule(WORK_COMMANDS, "allow", 1), geminiRule([NOT_WORK], "ask_user", 2)] }),
    },
    // Naming any policy hides the user's own, unless that is named too. This list adds to theirs, as --policy would not.
    { file: ".gemini/settings.json", json: { policyPaths: ["~/.gemini/policies", GEMINI_POLICY] } },
  ],
  skills: ".gemini/skills",
  mcp: {
    file: ".gemini/settings.json",
    key: "mcpServers",
    entry: (server) => (server.url ? { httpUrl: server.url, headers: server.headers } : local(server)),
  },
  // It begins on its prompt behind the dialog, and on a yes restarts and begins again. Its --skip-trust comes
  // too late for the settings in the work directory.
  trusted: { GEMINI_CLI_TRUST_WORKSPACE: "true" },
  resumed: /^(✦| > \S)/m,
}

const openCode = (name: string, plugins: string): Conventions => ({
  hooks: [{ file: `.${name}/${plugins}/gascity.js`, text: hooks.OPENCODE_PLUGIN }],
  skills: `.${name}/skills`,
  mcp: {
    file: `${name}.json`,
    key: "mcp",
    entry: ({ url, headers, command, args, env }) =>
      url ? { type: "remote", url, headers } : { type: "local", command: [command, ...args], environment: env },
  },
})

/** For a program whose preset names the file among its arguments. */
const required = (part: Part): Conventions => ({ always: [part], guestHooks: [part] })

const CONVENTIONS: ReadonlyMap<string, Conventions> = new Map(
  Object.entries({
    claude,
    codex,
    gemini,
    cursor: {
      hooks: [{ file: ".cursor/hooks.json", json: hooks.CURSOR_HOOKS }],
      mcp: { file: ".cursor/mcp.json", key: "mcpServers", entry: typed },
    },
    copilot: { hooks: [{ file: ".github/hooks/gascity.json", json: hooks.COPILOT_HOOKS }] },
    antigravity: { hooks: [{ file: ".agents/hooks.json", json: hooks.ANTIGRAVITY_HOOKS }] },
    kiro: required({ file: ".kiro/agents/gascity.json", json: { name: "gascity", tools: ["*"], ...hooks.KIRO_HOOKS } }),
    opencode: openCode("opencode", "plugins"),
    groq: openCode("opencode", "plugins"),
    cerebras: openCode("opencode", "plugins"),
    mimocode: openCode("mimocode", "plugin"),
    pi: required({ file: ".pi/extensions/gc-hooks.js", text: hooks.PI_PLUGIN }),
    omp: required({ file: ".omp/hooks/gc-hook.ts", text: hooks.PI_PLUGIN }),
  }),
)

export const conventionsOf = (preset: string | undefined): Conventions => CONVENTIONS.get(preset ?? "") ?? {}
