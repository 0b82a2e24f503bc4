// Agents that stand where Claude Code would, and whose transcripts the test writes.
import { randomUUID } from "node:crypto"
import { appendFileSync, mkdirSync, readFileSync } from "node:fs"
import { dirname, join } from "node:path"
import type { Session } from "../../src/city/sessions/record.ts"
import { noteConversation } from "../../src/city/sessions/requests.ts"
import { readPrices } from "../../src/city/usage/prices.ts"
import { type Grouping, readCosts } from "../../src/city/usage/report.ts"
import type { Town } from "../sessions/town.ts"

/** Each is one conversation of the real program with the scripted model, less the program's own prompts. */
export const recorded = (program: string): string =>
  readFileSync(join(import.meta.dirname, "../fixtures/transcripts", `${program}.jsonl`), "utf8")

export const provider = (name: string, preset = name, more = ""): string => `[providers.${name}]
base = "builtin:${preset}"
command = "./listener"
ready_pattern = "^ready"
receipt_pattern = "^took it"
env = { CLAUDE_CONFIG_DIR = "home", CODEX_HOME = "home", GEMINI_CLI_HOME = "home" }
${more}
`

export const append = (file: string, text: string): void => {
  mkdirSync(dirname(file), { recursive: true })
  appendFileSync(file, text)
}

/** Tells gc the conversation's id, as a hook would, and gives the file that Claude Code would keep it in. */
export const converse = async (town: Town, session: Session, id: string = randomUUID()): Promise<string> => {
  await town.run(noteConversation({ GC_SESSION_ID: session.id, GC_RUNTIME_EPOCH: String(session.epoch) }, id))
  return join(town.city.path, "home/projects", session.workDir!.replaceAll(/[^a-z\d]/gi, "-"), `${id}.jsonl`)
}

export const answer = (town: Town, input_tokens: number, model = "claude-sonnet-5"): string => {
  const message = { id: randomUUID(), model, content: "Done.", usage: { input_tokens } }
  return `${JSON.stringify({ type: "assistant", timestamp: new Date(town.clock.now()), message })}\n`
}

export const costs = (town: Town, by: Grouping = "run") =>
  town.run(readCosts(by, [], readPrices(undefined), town.clock.now()))
