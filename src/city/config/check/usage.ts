// Checks prices, budgets and the sink, and that a budget can see what it is to limit.
import { declaredProviders } from "../../providers/declared.ts"
import { resolveProvider } from "../../providers/resolve.ts"
import { isReadable } from "../../transcripts/source.ts"
import { readBudgets } from "../../usage/budgets.ts"
import { sinkOf } from "../../usage/sink.ts"
import type { Roster } from "../agents.ts"
import { Settings } from "../settings.ts"
import type { Findings } from "./findings.ts"

export const checkUsage = (roster: Roster, findings: Findings): void => {
  findings.attempt(() => sinkOf(roster.city))
  const { run, day, agents } = readBudgets(roster)
  const shared = new Settings(roster.city.files).within("session").text("provider")
  const used = roster.agents
    .filter(
      ({ address, settings }) => (run ?? day ?? agents.get(address)) && (settings.text("session") || shared) !== "acp",
    )
    .flatMap(({ provider, settings }) =>
      settings.text("start_command") ? [] : [provider, settings.text("fallback_provider")],
    )
  for (const [key, [table]] of declaredProviders(roster))
    if (used.includes(key) && !isReadable(resolveProvider(roster, key)!.family))
      findings.add(
        table!.diagnostic(
          "base",
          `no budget counts what provider ${key} uses, since gc cannot read its transcripts`,
          "warning",
        ),
      )
}
