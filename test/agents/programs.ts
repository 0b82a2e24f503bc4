// The real agent programs, and the settings that keep each to the scripted model.
import { execFileSync } from "node:child_process"
import { existsSync, mkdirSync, writeFileSync } from "node:fs"
import { homedir } from "node:os"
import { join } from "node:path"
import type { Files } from "../support/city.ts"

export interface Program {
  readonly name: string
  readonly package: string
  /** For its empty home: no first-run questions, telemetry or update checks. */
  readonly home: (url: string) => Files
  readonly env: Readonly<Record<string, string>>
  /** For `[upstreams.scripted]`, and for `option_defaults`. */
  readonly upstream: (url: string) => Readonly<Record<string, string>>
  /** The same as variables, for a call outside any session. */
  readonly direct: (url: string) => Readonly<Record<string, string>>
  readonly options: Readonly<Record<string, string>>
}

export const PROGRAMS: ReadonlyArray<Program> = [
  {
    name: "claude",
    package: "@anthropic-ai/claude-code@2.1.358",
    home: () => ({ ".claude.json": JSON.stringify({ hasCompletedOnboarding: true }) }),
    env: {
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: "1",
      DISABLE_AUTOUPDATER: "1",
      DISABLE_ERROR_REPORTING: "1",
      DISABLE_TELEMETRY: "1",
    },
    upstream: (url) => ({ base_url: url, auth_token: "not-a-credential" }),
    direct: (url) => ({ ANTHROPIC_BASE_URL: url, ANTHROPIC_AUTH_TOKEN: "not-a-credential" }),
    options: {},
  },
  {
    name: "codex",
    package: "@openai/codex@0.177.4",
    home: (url) => ({
      ".codex/config.toml": `model_provider = "scripted"
check_for_update_on_startup = false
analytics = { enabled = false }
feedback = { enabled = false }
features = { apps = false, plugins = false, daemon_updates = false }
[tui]
show_tooltips = false
[notice.model_migrations]
"gpt-5.5" = "gpt-6-sol"
[model_providers.scripted]
name = "scripted"
base_url = "${url}/v1"
`,
    }),
    env: {},
    upstream: () => ({}),
    direct: () => ({}),
    options: {},
  },
  {
    name: "gemini",
    package: "@google/gemini-cli@0.72.0",
    home: () => ({
      ".gemini/settings.json": JSON.stringify({
        general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
        privacy: { usageStatisticsEnabled: false },
        security: { auth: { selectedType: "gemini-api-key" } },
        telemetry: { enabled: false },
      }),
    }),
    env: {},
    upstream: (url) => ({ base_url: url, api_key: "not-a-credential" }),
    direct: (url) => ({ GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: "not-a-credential" }),
    options: { model: "gemini-2.5-pro" },
  },
]

/** Installs it unless it is in the cache, and gives the directory of its executable. */
export const install = (program: Program): string => {
  const cache = process.env["XDG_CACHE_HOME"] || join(homedir(), ".cache")
  const directory = join(cache, "gascity-ts", "agents", program.package.replaceAll("/", "+"))
  if (!existsSync(join(directory, "installed"))) {
    mkdirSync(directory, { recursive: true })
    execFileSync("npm", ["install", "--no-audit", "--no-fund", "--prefix", directory, program.package], {
      stdio: "inherit",
    })
    writeFileSync(join(directory, "installed"), "")
  }
  return join(directory, "node_modules", ".bin")
}
