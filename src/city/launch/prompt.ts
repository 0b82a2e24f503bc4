// What a session is told as it starts.
import type { Agent, Roster } from "../config/agents.ts"
import type { Skill } from "../packs/skills.ts"
import { checkpointSection } from "../prompts/checkpoint.ts"
import { beacon } from "../prompts/hook-output.ts"
import { renderPrompt } from "../prompts/render.ts"
import type { Harness } from "./harness.ts"
import type { Fitting } from "./outfit.ts"

/** Linux takes 128 KiB in one argument, and a runtime program may quote it. */
const LONGEST_ARGUMENT = 64 * 1024

/** A resumed conversation would otherwise wait for someone to speak. */
export const REMINDER = "Your session was restarted. Go on with your work, as your instructions say."

/** A `start_command` may be any program, so it is handed a prompt only if `prompt_mode` or its protocol says how. */
export const takesPrompt = ({ provider, settings }: Harness, isAcp: boolean): boolean =>
  provider !== undefined || isAcp || (settings.text("prompt_mode") || "none") !== "none"

/** Any user of the machine can read a command line. */
export const isFitForArgument = (text: string, secrets: ReadonlyArray<string>): boolean =>
  Buffer.byteLength(text) <= LONGEST_ARGUMENT &&
  !text.includes("\0") &&
  !secrets.some((secret) => text.includes(secret))

/** Agents that share a directory see each other's skills there. */
const skillList = (skills: ReadonlyArray<Skill>): Array<string> => {
  const lines = skills.map(({ name, source }) => `- ${name}${source === "agent" ? " (your own)" : ""}`)
  return lines.length > 0 ? [`## Skills\n\nThese are installed for you:\n\n${lines.join("\n")}`] : []
}

export const startingPrompt = (
  roster: Roster,
  agent: Agent,
  { alias, workDir }: Fitting,
  skills: ReadonlyArray<Skill>,
  warn: (message: string) => void,
): string =>
  [
    beacon(roster.city.name, alias, new Date()),
    renderPrompt(roster, agent, { name: alias, workDir }, warn).trimEnd(),
    ...(agent.settings.boolean("inject_assigned_skills") === false ? [] : skillList(skills)),
    ...checkpointSection(workDir, alias, warn),
  ].join("\n\n")
