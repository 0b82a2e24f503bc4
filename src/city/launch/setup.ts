// The commands around a session's start, and how long they may take.
import type { Environment } from "../../engine/worker/environment.ts"
import type { Agent, Roster } from "../config/agents.ts"
import { lastSet } from "../config/section.ts"
import { fillAt } from "../prompts/setting.ts"
import { settingVariables } from "../prompts/variables.ts"
import { findProgram, quoted } from "../runtime/program.ts"
import type { SessionSpec } from "../runtime/service.ts"
import { tmuxSocketOf } from "../runtime/socket.ts"
import type { Seat } from "./seat.ts"
import { fillForShell } from "./shell.ts"

export type TemplateData = Readonly<Record<string, string>>

/** Upstream's 10 s is too short to check out a large repository. */
const SETUP_MS = 60_000
const START_MS = 60_000

export const templateData = ({ city }: Roster, agent: Agent, seat: Seat, workDir: string): TemplateData => ({
  ...settingVariables(city, agent, seat.alias),
  Session: seat.name,
  WorkDir: workDir,
  ConfigDir: agent.configDir,
})

export const commandsOf = ({ settings }: Agent, key: string, data: TemplateData): Array<string> =>
  settings
    .origins(key)
    .flatMap((origin) =>
      origin.section.texts(origin.key).map((text) => fillForShell((values) => fillAt(origin, text, values), data)),
    )
    .filter((command) => command.trim())

/** With any runtime, a pack's bare `tmux` must find the city's server or none, and never the user's own. */
export const setupVariables = ({ city }: Roster, seat: Seat): Environment => ({
  GC_SESSION: seat.name,
  TMUX: `${tmuxSocketOf(city)},0,0`,
})

const scriptOf = (agent: Agent): Array<string> => {
  const script = agent.path("session_setup_script")
  if (!script) return []
  return [findProgram(script, "", "/") ? quoted(script) : `sh ${quoted(script)}`]
}

export const setupOf = (
  roster: Roster,
  agent: Agent,
  seat: Seat,
  data: TemplateData,
): Pick<SessionSpec, "setup" | "timeoutMs"> => {
  const duration = (key: string): number | undefined =>
    lastSet(roster.city.files, (file) => file.section("session").duration(key))
  const before = commandsOf(agent, "pre_start", data)
  const after = [
    ...commandsOf(agent, "session_setup", data),
    ...scriptOf(agent),
    ...commandsOf(agent, "session_live", data),
  ]
  const [each, ceiling] = [duration("setup_timeout") ?? SETUP_MS, duration("setup_max_timeout")]
  const [timeoutMs, count] = [ceiling ?? each, before.length + after.length]
  return {
    setup: { before, after, timeoutMs, silenceMs: ceiling && each, env: count > 0 ? setupVariables(roster, seat) : {} },
    timeoutMs: Math.min((duration("startup_timeout") ?? START_MS) + count * timeoutMs, 2 ** 31 - 1),
  }
}
