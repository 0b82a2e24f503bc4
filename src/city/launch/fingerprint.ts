// The part of the config that a session takes in only as it starts.
import { createHash } from "node:crypto"
import type { Agent, Roster } from "../config/agents.ts"
import { configuredWorkDir } from "../prompts/variables.ts"
import { configuredVariables, upstreamOf } from "./environment.ts"
import { harnessOf } from "./harness.ts"
import { outfitOf } from "./outfit.ts"

/** The prompt is no part of it, since a restart that resumes a conversation would not give it again. */
export const hashOfLaunch = (roster: Roster, agent: Agent): string => {
  const harness = harnessOf(roster, agent)
  const { provider, starter, settings } = harness
  const isAcp = agent.settings.text("session") === "acp"
  const workDir = configuredWorkDir(roster.city, agent, agent.address)
  const { files, privateFiles, servers } = outfitOf(roster, agent, harness, { alias: agent.address, workDir, isAcp })
  const hash = createHash("sha256")
  const facts = [
    starter?.text("start_command") ?? provider?.commandLine,
    isAcp && [settings.text("acp_command"), provider?.acpArgs, servers],
    Object.entries(configuredVariables(roster, harness)).toSorted(([a], [b]) => (a < b ? -1 : 1)),
    upstreamOf(roster, agent)?.layers.map(({ values }) => ({ ...values, description: undefined })),
    workDir,
    ["pre_start", "session_setup"].map((key) => agent.settings.list(key) ?? []),
    agent.path("session_setup_script"),
    [
      settings.boolean("accept_startup_dialogs") ?? false,
      agent.settings.text("mouse_mode") === "on",
      agent.settings.boolean("attach") ?? true,
    ],
  ]
  for (const [path, { bytes, ...rest }] of [...files, ...privateFiles])
    hash.update(JSON.stringify([path, rest])).update(bytes ?? "")
  return hash.update(JSON.stringify(facts)).digest("hex").slice(0, 16)
}
