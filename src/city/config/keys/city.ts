// The keys of `city.toml`, of its fragments, and of `.gc/site.toml`.
import { AGENT_OVERRIDE, AGENT_PATCH, NAMED_SESSION_PATCH, agentDefaults, sessionLimit, sleepAfter } from "./agent.ts"
import {
  type Field,
  type Fields,
  about,
  accumulated,
  boolean,
  count,
  duration,
  each,
  environment,
  integer,
  mapOf,
  noEffect,
  oneOf,
  required,
  secret,
  table,
  tables,
  text,
  textMap,
  texts,
} from "./field.ts"
import { ORDER_OVERRIDE } from "./order.ts"
import { DEFINITIONS, imports } from "./pack.ts"
import { PROVIDER_PATCH } from "./provider.ts"
import { CITY_SERVICES, MONITOR_PATCHES } from "./services.ts"

const NO_DOLT = "gc uses no Dolt server"
const ONE_STORE = "all beads are in one store, which [storage] url names"
const NUDGES_WAIT = "a nudge is stored, and sent as soon as its session can take it"
const NO_CLUSTER = "gc runs no sessions on Kubernetes"
const EVENTS_IN_STORE = "events are kept in the store, for as long as [retention] says"

const SUSPENSION = each(
  "suspended suspended_on_start",
  about("Starts it suspended, until it is resumed on this machine.", boolean),
)
const sessionSleep = table(each("interactive_resume interactive_fresh noninteractive", sleepAfter))

export const WORKSPACE: Fields = {
  name: about("By default, the directory's.", text),
  prefix: about("What the ids of the city's own beads start with.", text),
  provider: about("The provider of agents that name none.", text),
  timezone: about("The time zone of cron orders that name none.", text),
  ...SUSPENSION,
  session_template: about("A template for the names of sessions.", text),
  global_fragments: about("Template fragments that follow every prompt.", accumulated),
  includes: about("Packs to import under no name.", accumulated),
  default_rig_includes: about("The includes that a new rig starts with.", accumulated),
  start_command: text,
  max_active_sessions: sessionLimit,
  install_agent_hooks: texts,
  env: environment,
}

const RIG_PATCH: Fields = {
  name: required(text),
  path: about("Where the project is. .gc/site.toml beats this.", text),
  prefix: about("What the ids of its beads start with.", text),
  default_branch: text,
  ...SUSPENSION,
  formula_vars: about("Values that beat a formula's defaults.", textMap),
}

export const RIG: Fields = {
  ...RIG_PATCH,
  formulas_dir: about("A directory of its own formulas.", text),
  includes: about("Packs to import under no name.", texts),
  imports,
  ...each("overrides patches", tables(AGENT_OVERRIDE)),
  default_sling_target: about("The agent that gets work slung to nobody.", text),
  default_sling_targets: about("Several such agents. Each sling picks one.", texts),
  max_active_sessions: sessionLimit,
  session_sleep: sessionSleep,
  ...noEffect(NO_DOLT, each("dolt_host dolt_port", text)),
}

const DAEMON: Fields = {
  formula_v2: about("Whether formulas may use the v2 format.", boolean),
  graph_workflows: about("The older name of formula_v2.", boolean),
  patrol_interval: about("The time between two runs of an order's check, a scale_check or a work_query.", duration),
  wisp_ttl: about("Stands in for [retention] wisps.", duration),
  max_restarts: about("An agent that fails more often than this in restart_window is quarantined.", integer),
  max_wakes_per_tick: about("How many sessions a machine starts at once.", integer),
  probe_concurrency: about("How many scale_check and work_query commands run at once.", integer),
  ...each("restart_window shutdown_timeout", duration),
  ...noEffect("a change of config never cuts a session's work short", { drift_drain_timeout: duration }),
  ...noEffect("gc start does not wait for sessions", { start_ready_timeout: duration }),
  ...noEffect("max_restarts and restart_window hold for every session", {
    session_circuit_breaker: boolean,
    session_circuit_breaker_max_restarts: integer,
    ...each("session_circuit_breaker_window session_circuit_breaker_reset_after", duration),
  }),
  ...each("auto_restart_on_drift auto_prune_worker_dir", boolean),
  ...each("auto_reap_closed_bead_worktrees auto_reap_closed_bead_worktrees_dry_run", boolean),
  auto_reap_closed_bead_worktrees_min_age_minutes: integer,
  observe_paths: about("Further directories like ~/.claude/projects, in which to look for transcripts.", accumulated),
  ...noEffect(NO_DOLT, each("dolt_stop_timeout dolt_start_address_in_use_retry_window", duration)),
  ...noEffect("a worker deletes what has expired by itself", { wisp_gc_interval: duration }),
  ...noEffect("gc wakes on each change, and has no tick", { tick_debounce: duration }),
  ...noEffect("gc has no separate dispatcher", { nudge_dispatcher: oneOf("legacy", "supervisor") }),
}

const BEADS: Fields = {
  provider: {
    ...text,
    standingOf: (value) => ({
      noEffect: `gc does not use the "${String(value)}" provider: ${ONE_STORE}. Bring beads in with "gc bd import"`,
    }),
  },
  ...noEffect(ONE_STORE, { backend: text, bd_compatibility: text }),
  ...noEffect("every change to a bead is an event", { event_hooks: boolean }),
  ...noEffect(
    "these writes are always conditional",
    each("conditional_writes guarded_release", oneOf("off", "auto", "require")),
  ),
  policies: {
    ...mapOf(
      table({
        ...noEffect(ONE_STORE, { storage: oneOf("history", "no_history", "ephemeral") }),
        delete_after_close: duration,
      }),
    ),
    standingOf: (value) =>
      Object.keys(value as object).some((name) => name !== "order_tracking")
        ? { noEffect: "only order_tracking is read. Set [retention] for the others" }
        : undefined,
  },
}

const SESSION: Fields = {
  provider: {
    ...text,
    standingOf: (value) => (value === "k8s" || value === "hybrid" ? { noEffect: NO_CLUSTER } : undefined),
  },
  socket: text,
  acp: table({
    handshake_timeout: duration,
    ...noEffect(NUDGES_WAIT, { nudge_busy_timeout: duration }),
    ...noEffect("output is kept in a file", { output_buffer_lines: count }),
  }),
  ...each(
    "setup_timeout setup_max_timeout startup_timeout progress_stall_timeout claim_holder_stall_timeout",
    duration,
  ),
  ...noEffect(NUDGES_WAIT, {
    ...each("nudge_ready_timeout nudge_retry_interval nudge_poll_interval nudge_lock_timeout", duration),
    ...each("debounce_ms display_ms", count),
  }),
  ...noEffect(NO_CLUSTER, {
    remote_match: text,
    k8s: table({
      ...each("namespace image context cpu_request mem_request cpu_limit mem_limit", text),
      prebaked: boolean,
    }),
  }),
}

const age: Field = { kind: "duration", or: "forever" }

export const CITY: Fields = {
  include: about("Further files with these same keys. They may not include others.", texts),
  workspace: table(WORKSPACE),
  ...DEFINITIONS,
  agents: about("The older name of agent_defaults.", agentDefaults),
  packs: about(
    "Git packs that includes may name.",
    mapOf(table({ source: required(text), ...each("ref path", text) })),
  ),
  defaults: table({ rig: about("What a new rig starts with.", table({ imports })) }),
  rigs: about("The projects that the city works on.", tables(RIG)),
  patches: table({
    agent: tables(AGENT_PATCH),
    rigs: tables(RIG_PATCH),
    providers: tables(PROVIDER_PATCH),
    named_session: tables(NAMED_SESSION_PATCH),
    ...MONITOR_PATCHES,
  }),
  storage: table({
    url: about("A server's URL or a file's path. $NAME is an environment variable.", text),
    ...noEffect(ONE_STORE, {
      classes: table(each("work graph sessions messaging orders nudges", text)),
      bindings: mapOf(table({ ...each("provider path config_ref url", text), auth: secret })),
    }),
  }),
  retention: about("How long finished work is kept.", table(each("events ephemeral wisps runs beads", age))),
  mail: table({
    provider: {
      ...about("Only the built-in provider is used.", text),
      standingOf: (value) =>
        value === "" || value === "beadmail" ? undefined : { noEffect: "mail is always kept in the store, as beads" },
    },
    retention_ttl: about("Read mail is deleted this long after it was sent.", duration),
    unread_retention_ttl: about("Unread mail leaves its inbox this long after it was sent.", duration),
  }),
  orders: table({
    skip: about("Orders to leave out.", accumulated),
    max_timeout: about("The longest that any order may take.", duration),
    overrides: tables(ORDER_OVERRIDE),
  }),
  daemon: table(DAEMON),
  beads: table(BEADS),
  events: table({
    ...noEffect(EVENTS_IN_STORE, { provider: text }),
    rotation: table({
      archive_retain_age: about("Stands in for [retention] events.", duration),
      ...noEffect(EVENTS_IN_STORE, {
        enabled: boolean,
        ...each("max_size_bytes check_interval_records check_interval_seconds", integer),
      }),
    }),
  }),
  session: table(SESSION),
  session_sleep: sessionSleep,
  chat_sessions: table(each("idle_timeout grace_period", duration)),
  ...noEffect(NO_DOLT, {
    dolt: table({
      host: text,
      auto_gc_enabled: boolean,
      dolt_lock_release_timeout: duration,
      ...each(
        "port archive_level max_connections read_timeout_millis write_timeout_millis wait_timeout_seconds",
        integer,
      ),
    }),
    maintenance: table({ dolt: table({ enabled: boolean, alert_to: text, ...each("interval gc_timeout", duration) }) }),
  }),
  ...CITY_SERVICES,
}

export const SITE: Fields = {
  workspace_name: about("The city's name on this machine.", text),
  workspace_prefix: about("The prefix of its beads on this machine.", text),
  rig: tables({ name: required(text), path: about("Where the rig's project is on this machine.", text) }),
}
