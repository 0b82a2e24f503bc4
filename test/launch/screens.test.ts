// The screens are shortened from those that the real programs showed.
import { describe, expect, it } from "vitest"
import { screenOf } from "../../src/city/launch/index.ts"
import { seated } from "./seats.ts"

const RULE = "─".repeat(40)
const claude = (above: string, hint = "") =>
  `${above}\n\n${RULE}\n❯\u00a0\n${RULE}\n  ⏵⏵ accept edits on (shift+tab to cycle)${hint}\n`
const codex = (above: string) =>
  `${above}\n\n${RULE}\n› Ask Codex to do anything\n${RULE}\n  GPT-5.5 default · /w\n  ? for shortcuts\n`
const gemini = (above: string) =>
  `${above}\n${RULE}\n auto-accept edits\n\n >   Type your message or @path/to/file\n\n workspace (/directory)\n /w\n\n`
const box = (...lines: ReadonlyArray<string>) =>
  `╭${RULE}╮\n${lines.map((line) => `│ ${line}   │\n`).join("")}╰${RULE}╯\n\n`

const SCREENS: ReadonlyArray<readonly [provider: string, state: string, screen: string]> = [
  ["claude", "unknown", " ▐▛███▛█   Claude Code"],
  ["claude", "ready", claude("❯ hello\n\n● Fine.\n\n✻ Churned for 5s")],
  ["claude", "busy", claude("❯ hello\n\n✶ Pontificating…", " · esc to interrupt")],
  [
    "claude",
    "trust",
    `${RULE}\n Trust this folder?\n\n ❯ No, exit\n   Yes, I trust this folder\n\n enter to confirm · esc to cancel`,
  ],
  [
    "claude",
    "login",
    "  Detected a custom API key in your environment\n\n  Do you want to use this API key?\n\n    Yes\n  ❯ No (recommended)\n\n  enter to confirm · esc to cancel",
  ],
  ["claude", "login", claude("❯ hello\n  ⎿ \u00a0Not logged in · Please run /login\n\n           ◐ medium · /effort")],
  [
    "claude",
    "login",
    claude("❯ hello\n\n✻ 401 invalid x-api-key · retrying in 5s · attempt 5/10", " · esc to interrupt"),
  ],
  ["claude", "quota", claude("❯ more\n  ⎿  Credit balance too low · Add funds")],
  ["claude", "ready", claude("❯ more\n  ⎿  Credit balance too low\n\n❯ again\n\n● Fine.")],
  ["claude", "ready", claude("● Bash(cat log)\n  ⎿  Invalid API key\n\n● That is all.")],
  ["claude", "permission", " Do you want to proceed?\n ❯ 1. Yes\n   2. No\n\n tab to amend · esc to cancel"],
  ["codex", "ready", codex("› hello\n\n• Fine.")],
  ["codex", "busy", codex("› hello\n\n• Working (4s • esc to interrupt)")],
  [
    "codex",
    "trust",
    "  Trust this folder? Codex can read\n\n› 1. Trust and continue\n  2. Back\n\n  enter continue · esc back",
  ],
  [
    "codex",
    "trust",
    "  Hooks need review\n\n  1. Review hooks\n› 2. Trust all and continue\n\n  enter confirm · esc skip",
  ],
  [
    "codex",
    "login",
    "  Welcome to Codex, OpenAI's\n\n> 1. Sign in with ChatGPT\n     Usage included\n\n  Press enter to continue",
  ],
  ["codex", "login", codex("› auth\n\n■ unexpected status 401 Unauthorized: invalid")],
  [
    "codex",
    "quota",
    codex(
      "■ unexpected status 401 Unauthorized\n\n› quota\n\n■ exceeded retry limit, last status: 429 Too Many Requests",
    ),
  ],
  ["codex", "ready", codex("■ exceeded retry limit, last status: 429 Too Many Requests\n\n› again\n\n• Fine.")],
  [
    "codex",
    "permission",
    "› hello\n\n  Would you like to run the following command?\n\n  $ rm x\n\n› 1. Yes, proceed (y)\n  2. No (esc)\n\n  Press enter to confirm or esc to cancel",
  ],
  [
    "codex",
    "question",
    "  Meet GPT-6 Sol\n\n› 1. Try new model\n  2. Use existing model\n\n  enter/esc confirm · ^c quit",
  ],
  ["gemini", "ready", gemini(" > hello\n\n✦ Fine.")],
  ["gemini", "busy", gemini(" > do it\n\n ⠙ Thinking (esc to cancel, 1s)")],
  [
    "gemini",
    "unknown",
    `⠙ Resuming session...\n  Executing Hook: gc prime\n${RULE}\n auto-accept edits\n\n workspace (/directory)`,
  ],
  ["gemini", "trust", box("Do you trust the files in this folder?", "● 1. Trust folder (w)")],
  ["gemini", "login", box("? Get started", "  How would you like to authenticate for this project?", "  ● 1. Sign in")],
  ["gemini", "login", gemini('✕ [API Error: {"code":401}]\n\nℹ This request failed.')],
  ["gemini", "quota", box("Usage limit reached for all Pro models.", "● 1. Keep trying")],
  ["gemini", "permission", box("? Shell  rm x", "Allow execution of [Shell]?", "● 1. Allow once")],
]

const stateOf = (agent: string, screen: string): string => {
  const reading = screenOf(...seated(agent).read()).read(screen)
  return reading.kind === "blocked" ? reading.reason : reading.kind
}

describe("a screen", () => {
  it.each(SCREENS)("of %s reads as %s", (provider, state, screen) => {
    expect(stateOf(`provider = "${provider}"`, screen)).toBe(state)
  })

  it.each([
    ["claude", claude, "●"],
    ["codex", codex, "•"],
    ["gemini", gemini, "✦"],
  ])("of %s is ready, whatever dialog or error the agent quotes on it", (provider, frame, marker) => {
    const { read } = screenOf(...seated(`provider = "${provider}"`).read())
    for (const [, , quoted] of SCREENS)
      expect(read(frame(`${marker} It showed:\n${quoted.replaceAll(/^/gm, "  ")}`)), quoted).toEqual({ kind: "ready" })
  })

  it("is read by the patterns or the prefix that an agent declares", () => {
    const own = `start_command = "x"\nready_prompt_prefix = "$ "\nbusy_pattern = "^working"\nblocked_patterns = { vpn = "^no route" }`
    expect(["$", "$5", "working\n$ ", "no route"].map((screen) => stateOf(own, screen))).toEqual([
      "ready",
      "unknown",
      "busy",
      "vpn",
    ])
    expect(stateOf('provider = "claude"\nready_prompt_prefix = ">>"', ">>")).toBe("ready")
  })
})
