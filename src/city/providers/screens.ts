// What the screens of Claude Code, Codex and Gemini CLI look like, as keys of their presets. An agent may print any
// words, so each pattern rests on the program's own frame: a dialog takes the place of the input box at the foot of the
// screen, and an error has its own marker and is the last thing above that box.
import type { Table } from "../config/section.ts"

const { raw } = String
const END = raw`(?![^])`

/** Lines that are empty or indented, as all of a dialog is and no rule of an input box. */
const INDENTED = raw`(?:\n(?:[ ›>].*)?)*`

const claudeBox = raw`^─{8}.*\n❯.*(?:\n(?!─).*)*\n─{8}.*(?:\n.*){0,6}${END}`
const claudeDialog = (title: string): string => raw`^ +(?:${title}).*${INDENTED}\n .*[Ee]sc to \w+.*${END}`
const claudeError = (words: string): string =>
  raw`^(?:❯.*|[●✻].*|)(?:\n  (?!⎿).*|\n)*\n  ⎿ +(?:${words}).*(?:\n(?: {5}.*|✻.*)?)*\n─{8}.*\n❯`

export const CLAUDE_SCREENS: Table = {
  ready_pattern: claudeBox,
  busy_pattern: raw`^─{8}.*(?:\n.*){0,5}\n  .*esc to interrupt.*(?:\n.*){0,3}${END}|^[·*✢✳✶✻✽] \S+….*(?:\n(?: .*)?)*\n─{8}`,
  receipt_pattern: raw`─\s*\n❯\s*(?:Press up to edit.*)?\n─|· esc to interrupt`,
  blocked_patterns: {
    trust: claudeDialog("Trust this (?:folder|repository)|Do you trust the files|Accessing workspace"),
    login: [
      claudeDialog("Detected a custom API key"),
      raw`^ +Select login method.*${INDENTED}${END}`,
      claudeError(".*Please run /login|Invalid API key|Not logged in"),
      raw`^✻ 40[13] .*retrying in`,
    ].join("|"),
    quota: [
      claudeError("You've hit your|You're out of|Credit balance"),
      claudeDialog(raw`(?:❯ )?\d\. Stop and wait for limit`),
    ].join("|"),
    permission: claudeDialog("Do you want to|Would you like to proceed"),
    question: raw`^ +❯ \S.*${INDENTED}\n .*(?:[Ee]sc to \w+|to confirm).*${END}|^ +Choose the text style`,
  },
}

const codexDialog = (title: string): string =>
  raw`^ +(?:${title}).*${INDENTED}\n[›>] \d\. .*(?:\n(?: .*)?)*\n  .*\b[Ee]nter\b.*${END}`
const codexError = (words: string): string =>
  raw`^■ .*(?:${words}).*(?:\n(?![›•▸■─]).*)*\n(?:─{8}.*\n)?› .*(?:\n(?![›•▸■]).*)*${END}`

export const CODEX_SCREENS: Table = {
  ready_pattern: raw`^›(?! \d\. ).*(?:\n(?:[ ─].*)?)*${END}`,
  busy_pattern: raw`^[•◦] .*esc to interrupt\).*(?:\n(?:[ ─•].*)?)*\n›.*(?:\n(?:[ ─].*)?)*${END}`,
  receipt_pattern: raw`\n› Ask Codex to do anything|• esc to interrupt\)`,
  blocked_patterns: {
    trust: codexDialog("Trust this folder|Do you trust the contents|Hooks need review"),
    login: [codexDialog("Welcome to Codex"), codexError("401 Unauthorized|token could not be refreshed")].join("|"),
    quota: codexError("hit your usage limit|Quota exceeded|429 Too Many Requests"),
    permission: codexDialog("Would you like to"),
    question: raw`^[›>] \d\. .*(?:\n(?: .*)?)*\n  .*\b[Ee]nter\b.*${END}`,
  },
}

const geminiDialog = (title: string): string => raw`^ ?│ +(?:${title}).*(?:\n ?│.*)*\n ?╰─+╯${END}`

export const GEMINI_SCREENS: Table = {
  ready_pattern: raw`^[ │]+[>*] +Type your message.*(?:\n.*){0,6}${END}`,
  busy_pattern: raw`^(?: ?[⠀-⣿] |  Executing Hook).*(?:\n.*){0,2}\n─{8}.*(?:\n.*){0,4}\n +[>*] .*(?:\n.*){0,10}${END}`,
  receipt_pattern: raw`[>*] +Type your message or @path|\(esc to cancel, `,
  blocked_patterns: {
    trust: geminiDialog("Do you trust"),
    login: [
      geminiDialog("How would you like to authenticate|Enter Gemini API Key"),
      raw`^✕ \[API Error: .*(?:\b401\b|API key not valid).*(?:\n(?!✦| > \S).*)*${END}`,
    ].join("|"),
    quota: geminiDialog("Usage limit reached"),
    permission: geminiDialog("Allow execution of|Apply this change|Do you want to proceed"),
    question: geminiDialog(raw`● \d\. `),
  },
}
