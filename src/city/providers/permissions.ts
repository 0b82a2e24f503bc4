// A preset that upstream lets act without asking is restricted here, until the config chooses.
import type { Roster } from "../config/agents.ts"
import { Section } from "../config/section.ts"
import { type Provider, resolveProvider, UNCHOSEN } from "./resolve.ts"

export const isRestrictedByDefault = ({ preset, settings, selections }: Provider): boolean => {
  const restricted = Section.of("", preset?.permissions?.restricted ?? {})
  const setters = [
    ...restricted.section("option_defaults").keys.map((key) => selections.get(key)?.section),
    ...restricted.section("env").keys.map((name) => settings.entries("env").get(name)),
    ...(restricted.has("args") ? [settings.setter("args")] : []),
  ]
  return setters.some((setter) => setter?.file === UNCHOSEN)
}

/** Whether the config has let its agents act without asking. */
export const isUnrestricted = ({ preset, settings, selections, args }: Provider): boolean => {
  if (!preset?.permissions || selections.has("permission_mode"))
    return selections.get("permission_mode")?.value === "unrestricted"
  const [free, bound] = [preset.permissions.unrestricted, preset.permissions.restricted].map((table) =>
    Section.of("", table),
  )
  const [flags, variables] = [
    free!.texts("args").filter((arg) => !bound!.texts("args").includes(arg)),
    free!.section("env"),
  ]
  return (
    flags.every((flag) => args.includes(flag)) &&
    variables.keys.every((name) => settings.table("env")[name] === variables.text(name))
  )
}

export const unchosenWarning = (key: string): string =>
  `provider ${key} chooses no permission mode, so its agents stop to ask before they act. "gc config explain --provider ${key}" shows how to choose.`

/** One line for each provider that has agents which are restricted only because the config does not say. */
export const permissionWarnings = (roster: Roster): Array<string> => {
  const keys = roster.agents
    .filter((agent) => !agent.settings.text("start_command") && !roster.city.workspace.text("start_command"))
    .flatMap((agent) => resolveProvider(roster, agent.provider ?? "", agent) ?? [])
    .filter(isRestrictedByDefault)
    .map(({ key }) => key)
  return [...new Set(keys)].map(unchosenWarning)
}
