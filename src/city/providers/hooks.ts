// The hooks by which each program tells gc of its conversation, and fetches nudges and mail.
import type { Table } from "../config/section.ts"

/** A file in a project is also read by the user's own sessions there, which gc must leave alone. */
const inSession = (command: string): string => `test -z "$GC_SESSION_ID" || gc ${command}`

interface Commands {
  readonly start: ReadonlyArray<string>
  readonly compact: ReadonlyArray<string>
  readonly prompt: ReadonlyArray<string>
}

const commandsFor = (format?: string): Commands => {
  const flag = format ? ` --hook-format ${format}` : ""
  const fetching = (what: string): string => `hook run --timeout 15s --timeout-exit-code 0 -- ${what} --inject${flag}`
  return {
    start: [inSession(`prime --hook${flag}`)],
    compact: [inSession(`handoff --auto${flag} "context cycle"`)],
    prompt: ["nudge drain", "mail check"].map(fetching).map(inSession),
  }
}

/** `events` has the program's name for each moment that it can report. */
const byEvent = (
  format: string | undefined,
  events: Readonly<Record<string, keyof Commands>>,
  entries: (commands: ReadonlyArray<string>) => unknown,
): Table => Object.fromEntries(Object.entries(events).map(([event, key]) => [event, entries(commandsFor(format)[key])]))

const typed = (commands: ReadonlyArray<string>): Array<Table> =>
  commands.map((command) => ({ type: "command", command }))
const grouped = (commands: ReadonlyArray<string>): unknown => [{ hooks: typed(commands) }]
const bare = (commands: ReadonlyArray<string>): unknown => commands.map((command) => ({ command }))
const USUAL = { SessionStart: "start", PreCompact: "compact", UserPromptSubmit: "prompt" } as const

export const CLAUDE_HOOKS: Table = { hooks: byEvent(undefined, USUAL, grouped) }
export const CODEX_HOOKS: Table = { hooks: byEvent("codex", USUAL, grouped) }

/** Codex asks whether to trust hooks once for each place that they come from. These flags count as one place. */
export const CODEX_HOOK_FLAGS: ReadonlyArray<string> = Object.entries(USUAL).flatMap(([event, key]) => {
  const hooks = commandsFor("codex")[key].map((command) => `{type="command",command=${JSON.stringify(command)}}`)
  return ["-c", `hooks.${event}=[{hooks=[${hooks.join(",")}]}]`]
})

/** Its `PreCompress` fires on every turn, so it cannot stand for a handoff. It shows a running hook by its name. */
export const GEMINI_HOOKS: Table = {
  hooks: byEvent("gemini", { SessionStart: "start", BeforeAgent: "prompt" }, (commands) => [
    {
      hooks: commands.map((command) => ({
        type: "command",
        name: `gc ${/prime|nudge|mail/.exec(command)![0]}`,
        command,
      })),
    },
  ]),
}

export const CURSOR_HOOKS: Table = {
  version: 1,
  hooks: byEvent(undefined, { sessionStart: "start", preCompact: "compact", beforeSubmitPrompt: "prompt" }, bare),
}

export const COPILOT_HOOKS: Table = {
  version: 1,
  hooks: byEvent(
    undefined,
    { sessionStart: "start", preCompact: "compact", userPromptSubmitted: "prompt" },
    (commands) => commands.map((bash) => ({ type: "command", bash, timeoutSec: 30 })),
  ),
}

export const KIRO_HOOKS: Table = {
  hooks: byEvent(undefined, { agentSpawn: "start", userPromptSubmit: "prompt" }, bare),
}

const antigravity = commandsFor("antigravity")
export const ANTIGRAVITY_HOOKS: Table = {
  gascity: {
    PreInvocation: typed([
      `export GC_PROVIDER_SESSION_ID="$ANTIGRAVITY_CONVERSATION_ID"; ${antigravity.start[0]}`,
      ...antigravity.prompt,
    ]),
  },
}

/** The start of a plugin, for the programs whose hooks are JavaScript. */
const plugin = (body: string): string => `// Written by gc, which keeps it up to date unless you change it.
import { exec } from "node:child_process"

const commands = ${JSON.stringify(commandsFor(), undefined, 2)}
const run = (command, input) =>
  new Promise((done) => {
    const child = exec(command, { timeout: 30000 }, (_error, output) => done(output.trim()))
    child.stdin.on("error", () => {}).end(JSON.stringify(input))
  })
const hear = async (moment, input = {}) =>
  (await Promise.all(commands[moment].map((command) => run(command, input)))).filter(Boolean)
${body}
`

export const OPENCODE_PLUGIN: string = plugin(`
export default async () => ({
  event: async ({ event }) => {
    const { id, parentID } = event.properties?.info ?? {}
    if (event.type === "session.created" && !parentID) await hear("start", { session_id: id })
  },
  "chat.message": async (_input, { parts }) => {
    const part = parts.find(({ type }) => type === "text")
    if (part) part.text = [part.text, ...(await hear("prompt"))].join("\\n\\n")
  },
  "experimental.session.compacting": async (_input, output) => {
    await hear("compact")
    output.context.push(...(await hear("start", { source: "compact" })))
  },
})`)

export const PI_PLUGIN: string = plugin(`
export default (pi) => {
  let primed = []
  pi.on("session_start", async (_event, { sessionManager }) => void (await hear("start", { session_id: sessionManager.getSessionId() })))
  pi.on("session_compact", async () => {
    await hear("compact")
    primed = await hear("start", { source: "compact" })
  })
  pi.on("before_agent_start", async ({ systemPrompt }) => {
    const parts = [systemPrompt, primed, await hear("prompt")].flat()
    return { systemPrompt: Array.isArray(systemPrompt) ? parts : parts.join("\\n\\n") }
  })
}`)
