import type { AgentStatus } from "../../city/status/agents.ts"
import { columns, paintState } from "../output.ts"

/** Each agent, with its sessions under it. */
export const agentLines = (agents: ReadonlyArray<AgentStatus>, indent: string): Array<string> =>
  columns(
    agents.flatMap(({ agent, state, sessions }) => [
      [`${indent}${agent.address}`, paintState(state), ""],
      ...sessions.map((one) => [`${indent}  ${one.alias} (${one.id})`, paintState(one.state), one.note ?? ""]),
    ]),
  )
