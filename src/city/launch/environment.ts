// What an agent finds in its environment.
import { join } from "node:path"
import { didYouMean } from "../../base/suggest.ts"
import { withTools } from "../../engine/tools.ts"
import type { Environment } from "../../engine/worker/environment.ts"
import { type Agent, rigOf, type Roster } from "../config/agents.ts"
import { allPacks } from "../config/composition.ts"
import { Settings } from "../config/settings.ts"
import { expanded } from "../environment.ts"
import { isSecretName, passwordsIn } from "../../base/secrets.ts"
import { conventionsOf } from "../providers/conventions.ts"
import { CREDENTIALS } from "../providers/credentials.ts"
import { findProgram } from "../runtime/program.ts"
import { expandVariables, storageSection } from "../storage/setting.ts"
import { defaultStore } from "../workspace.ts"
import type { Harness } from "./harness.ts"
import type { Seat } from "./seat.ts"

/** The supervisor may have been started by an agent, an order or a git hook. What describes that one is not for this. */
const STALE =
  /^(GC_.*|BEADS_.*|GT_ROOT|(ORDER|PACK)_DIR|TMUX(_PANE)?|(OLD)?PWD|SHLVL|_|GIT_(DIR|WORK_TREE|INDEX_FILE|PREFIX)|CLAUDECODE|CLAUDE_CODE_(ENTRYPOINT|SESSION_ID)|CODEX_(THREAD_ID|CI|SANDBOX.*)|GEMINI_CLI)$/
const LASTING = /^GC_(HOME|SESSION|WORKFLOW_TRACE|BULK_DELETE_CONFIRM_THRESHOLD)$/
const SERVING = ["base_url", "api_key", "auth_token"] as const

const ambient = ({ kin, settings }: Harness, env: Environment): Environment => {
  const bound = SERVING.map((field) => settings.within("upstream_env").text(field))
  const isCredential = (name: string): boolean => bound.includes(name) || CREDENTIALS[kin ?? ""]?.test(name) === true
  const isPassed = (name: string, value = ""): boolean => {
    if (STALE.test(name)) return LASTING.test(name) && (name !== "GC_SESSION" || value !== env["GC_SESSION_NAME"])
    return isCredential(name) || (!isSecretName(name) && (passwordsIn(value).length === 0 || /_PROXY$/i.test(name)))
  }
  return Object.fromEntries(Object.entries(env).filter(([name, value]) => isPassed(name, value)))
}

/** The `[upstreams.<name>]` that an agent is pointed at. The city's hides a pack's. */
export const upstreamOf = (roster: Roster, agent: Agent): Settings | undefined => {
  const name = agent.settings.text("upstream")
  if (!name) return undefined
  const groups = [
    roster.city.files,
    ...allPacks(roster)
      .toReversed()
      .map(({ config }) => [config]),
  ].map((files) => new Settings(files).within("upstreams"))
  const known = groups.flatMap(({ layers }) => layers.flatMap(({ keys }) => keys))
  return (
    groups.find((group) => group.setter(name))?.within(name) ??
    agent.settings.setter("upstream")!.fail("upstream", `"${name}" is not in [upstreams].${didYouMean(name, known)}`)
  )
}

const served = (upstream: Settings, { settings, provider }: Harness, env: Environment): Environment => {
  const bound = (field: string): string | undefined => settings.within("upstream_env").text(field)
  const given = SERVING.filter((field) => upstream.text(field)).map((field) => {
    const fail = (complaint: string): never => upstream.setter(field)!.fail(field, complaint)
    const name =
      upstream.text(`${field}_env`) ||
      bound(field) ||
      fail(
        `has no variable to go in. Set ${field}_env here, or upstream_env.${field} on ${provider?.key ?? "a provider"}`,
      )
    return [name, expandVariables(upstream.text(field)!, env, fail)] as const
  })
  // The user's key for the provider's own service must not go to this one beside the key that is meant for it.
  const hasKey = upstream.text("api_key") || upstream.text("auth_token")
  const displaced = hasKey
    ? [bound("api_key"), bound("auth_token")].flatMap((name) => (name ? [[name, undefined]] : []))
    : []
  return { ...(Object.fromEntries([...displaced, ...given]) as Environment), ...expanded(upstream.table("env"), env) }
}

/** The variables that the config gives, as they are written. */
export const configuredVariables = ({ city }: Roster, { settings }: Harness): Readonly<Record<string, string>> =>
  new Settings([...city.workspace.layers, ...settings.layers]).table("env")

/** All but what names the session. */
export const agentEnvironment = (roster: Roster, agent: Agent, harness: Harness, env: Environment): Environment => {
  const upstream = upstreamOf(roster, agent)
  return withTools({
    ...(!env["LANG"] &&
      !env["LC_ALL"] &&
      !env["LC_CTYPE"] && { LANG: process.platform === "darwin" ? "en_US.UTF-8" : "C.UTF-8" }),
    ...ambient(harness, env),
    ...(harness.settings.boolean("accept_startup_dialogs") && conventionsOf(harness.provider?.family).trusted),
    ...expanded(configuredVariables(roster, harness), env),
    ...(upstream && served(upstream, harness, env)),
  })
}

export const sessionEnvironment = (
  roster: Roster,
  agent: Agent,
  harness: Harness,
  { seat, workDir, env }: { readonly seat: Seat; readonly workDir: string; readonly env: Environment },
): Environment => {
  const { city } = roster
  const rig = rigOf(city, agent)
  const base = agentEnvironment(roster, agent, harness, env)
  const isFoundUnaided = seat.store === defaultStore(city.path) && !storageSection(city).has("url")
  const token = `${seat.id}.${seat.epoch}`
  const all: Environment = {
    ...base,
    BEADS_ACTOR: seat.name,
    BEADS_DIR: join(rig?.path ?? city.path, ".beads"),
    BEADS_HOLDER_TOKEN: token,
    GC_AGENT: seat.alias,
    GC_ALIAS: seat.alias,
    GC_BEADS: "bd",
    GC_BEADS_SCOPE_ROOT: rig?.path ?? city.path,
    GC_BIN: findProgram("gc", base["PATH"], city.path),
    GC_CITY: city.path,
    GC_CITY_PATH: city.path,
    GC_CITY_RUNTIME_DIR: join(city.path, ".gc", "runtime"),
    GC_CONTINUATION_EPOCH: String(seat.epoch),
    GC_DIR: workDir,
    GC_INSTANCE_TOKEN: token,
    GC_PROVIDER: harness.provider?.key,
    GC_RIG: rig?.name,
    GC_RIG_ROOT: rig?.path,
    GC_RUNTIME_EPOCH: String(seat.epoch),
    GC_SESSION_ID: seat.id,
    GC_SESSION_NAME: seat.name,
    GC_SESSION_ORIGIN: seat.origin === "pool" ? "ephemeral" : seat.origin,
    GC_STORE_URL: isFoundUnaided ? undefined : seat.store,
    GC_TEMPLATE: agent.address,
    GC_TRIGGER_BEAD_ID: seat.trigger,
    GT_ROOT: city.path,
  }
  return Object.fromEntries(Object.entries(all).filter(([, value]) => value !== undefined))
}
