// What a session was started with, so that its failures can be laid to a model or to a version of a prompt.
import { existsSync, readFileSync } from "node:fs"
import { sha256 } from "../../base/ids.ts"
import type { Agent, Roster } from "../config/agents.ts"
import { resolveProvider } from "../providers/resolve.ts"

export const lineageOf = (
  roster: Roster,
  agent: Agent | undefined,
  provider: string | undefined,
): Record<string, string> => {
  const file = agent?.promptTemplate
  const model =
    provider === undefined ? undefined : resolveProvider(roster, provider, agent)?.selections.get("model")?.value
  return {
    provider: provider ?? "",
    model: model ?? "",
    prompt_version: file !== undefined && existsSync(file) ? sha256(readFileSync(file, "utf8")).slice(0, 8) : "",
  }
}
