import type { AgentStatus } from "../../city/status/agents.ts"
import { columns } from "../output.ts"

/** Each agent, with its sessions under it. */
export const agentLines = (agents: ReadonlyArray<AgentStatus>, indent: string): Array<string> =>
  columns(
    agents.flatMap(({ agent, state, sessions }) => [
      [`${indent}${agent.address}`, state, ""],
      ...sessions.map((one) => [`${indent}  ${one.alias} (${one.id})`, one.state, one.note ?? ""]),
    ]),
  )
