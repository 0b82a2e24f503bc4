// What an agent runs: a provider's program, or a `start_command`.
import { basename } from "node:path"
import { Refusal } from "../../base/errors.ts"
import type { Agent, Roster } from "../config/agents.ts"
import { Settings } from "../config/settings.ts"
import { PRESETS } from "../providers/presets.ts"
import { agentOverrides, type Provider, resolveProvider } from "../providers/resolve.ts"

export interface Harness {
  readonly provider: Provider | undefined
  /** The settings whose `start_command` is the whole command line, if one is. */
  readonly starter: Settings | undefined
  /** Any key of a provider's table. */
  readonly settings: Settings
  /** The name of the preset whose credentials it gets. That of a `start_command` goes by its first word. */
  readonly kin: string | undefined
}

const presetRunBy = (command: string): string | undefined => {
  const program = basename(command.trim().split(/\s/)[0]!)
  return Object.keys(PRESETS).find((name) => PRESETS[name]!.table["command"] === program)
}

export const harnessOf = (roster: Roster, agent: Agent): Harness => {
  const { workspace } = roster.city
  const starter = [agent.settings, workspace].find((settings) => settings.text("start_command"))
  // The workspace's command keeps the provider's other settings, and the agent's own does not.
  const key = starter === agent.settings ? undefined : agent.provider
  if (key === undefined) {
    if (!starter)
      throw new Refusal(
        "invalid_argument",
        `${agent.address} has nothing to run. Set its provider or start_command, or provider under [workspace].`,
      )
    const kin = presetRunBy(starter.text("start_command")!)
    return { provider: undefined, starter, settings: new Settings(agentOverrides(agent)), kin }
  }
  const provider =
    resolveProvider(roster, key, agent) ??
    (agent.settings.text("provider") ? agent.settings : workspace)
      .setter("provider")!
      .fail("provider", `"${key}" is not in [providers]`)
  const { settings, family } = provider
  return { provider, starter, settings, kin: family ?? presetRunBy(settings.text("command") ?? "") }
}
