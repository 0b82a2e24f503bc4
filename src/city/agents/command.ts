// The shell commands in an agent's config, which find, count and route its work.
import { isGcError } from "../../base/errors.ts"
import { orderedId } from "../../base/ids.ts"
import { LIMITS } from "../../base/limits.ts"
import type { ProcessesService } from "../../engine/processes.ts"
import type { Environment } from "../../engine/worker/environment.ts"
import { type Agent, rigOf, type Roster } from "../config/agents.ts"
import { withoutSecrets } from "../environment.ts"
import { fillSetting } from "../prompts/setting.ts"
import { settingVariables } from "../prompts/variables.ts"
import { reasonOf, runShell } from "../shell.ts"

export interface AgentCommand {
  readonly key: "work_query" | "scale_check" | "sling_query" | "on_boot" | "on_death"
  /** A path or a URL. Without it, the command finds the store as any `gc` would. */
  readonly store: string | undefined
  /** The environment to inherit, less its secrets. By default, that of this process. */
  readonly ambient?: Environment | undefined
  /** More variables, such as those that name a session. Any that look like secrets are left out. */
  readonly env?: Environment | undefined
  /** What `{}` stands for. */
  readonly beadId?: string | undefined
  readonly timeoutMs: number
  readonly signal: AbortSignal
}

export interface AgentCommandResult {
  /** Absent unless it ended by itself. */
  readonly exitCode: number | undefined
  readonly stdout: string
  /** A sentence that names the key and the agent, and holds no secret. Absent if it exited with 0. */
  readonly failure: string | undefined
}

/** An imported bead's id may hold anything, so only a plain one is written into a command. */
const PLAIN_ID = /^\w[\w.-]*$/

/** The command with its template filled in, if the agent has one. */
export const agentCommand = ({ city }: Roster, agent: Agent, key: AgentCommand["key"]): string | undefined =>
  fillSetting(agent.settings, key, settingVariables(city, agent, agent.address))

/** A key that the agent does not set succeeds, with no output. */
export const runAgentCommand = async (
  processes: ProcessesService,
  roster: Roster,
  agent: Agent,
  { key, store, ambient = process.env, env = {}, beadId, timeoutMs, signal }: AgentCommand,
): Promise<AgentCommandResult> => {
  const { city } = roster
  const whose = `the ${key} of ${agent.address}`
  const unrun = (why: string): AgentCommandResult => ({ exitCode: undefined, stdout: "", failure: `${whose} ${why}` })
  if (beadId !== undefined && !PLAIN_ID.test(beadId)) return unrun(`cannot take the id ${JSON.stringify(beadId)}`)
  try {
    const text = agentCommand(roster, agent, key)
    if (text === undefined) return { exitCode: 0, stdout: "", failure: undefined }
    const host = { env: { ...ambient, ...env }, store }
    const ran = await runShell(processes, { city, rig: rigOf(city, agent) }, host, {
      text: beadId === undefined ? text : text.replaceAll("{}", beadId),
      env: { GC_AGENT: agent.address, GC_TEMPLATE: agent.address, ...withoutSecrets(city, env) },
      tag: orderedId(key),
      keepBytes: LIMITS.valueBytes,
      timeoutMs,
      signal,
    })
    if (!ran.output) return unrun(`could not run: ${ran.failure}`)
    const { exitCode, data } = ran.output
    if (data === undefined) return unrun(`printed more than ${LIMITS.valueBytes / 2 ** 20} MiB`)
    return {
      exitCode: ran.exited ? exitCode : undefined,
      stdout: data,
      failure: ran.failure && `${whose} ${reasonOf(ran)}`,
    }
  } catch (error) {
    if (isGcError(error)) return unrun(`could not run: ${error.message}`)
    throw error
  }
}
