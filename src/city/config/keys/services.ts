// The keys of services and checks, and of Gas City's servers and integrations.
import {
  type Fields,
  about,
  boolean,
  count,
  duration,
  each,
  noEffect,
  oneOf,
  required,
  table,
  tables,
  text,
  textMap,
  texts,
} from "./field.ts"
import { PRICING, USAGE } from "./usage.ts"

const NO_SERVER = "gc runs no HTTP server"
const NO_GITHUB = "gc does not watch GitHub"

const name = required(text)
const publication = table({
  visibility: oneOf("private", "public", "tenant"),
  hostname: text,
  allow_websockets: boolean,
})
const rate = each("per_minute burst", count)

/** Those that a pack may have too. */
export const SERVICES: Fields = {
  service: about(
    "Long-running programs, which run while the city does.",
    tables({
      name,
      kind: oneOf("workflow", "proxy_process"),
      state_root: text,
      process: table({ command: texts, health_path: text }),
      ...noEffect(NO_SERVER, {
        publish_mode: oneOf("private", "direct"),
        publication,
        workflow: table({ contract: text }),
      }),
    }),
  ),
  ...noEffect(NO_SERVER, {
    webhook: tables({
      name,
      scope: oneOf("city", "rig"),
      rig: text,
      publication,
      max_per_minute: count,
      verify: table({
        ...each("scheme secret_env secret_key signature_header event_header dedup_header timestamp_header", text),
        ...each("issuer jwks_url audience bearer_env", text),
        replay_window: duration,
        allowed_cidrs: texts,
      }),
      rule: tables({
        event: name,
        ...each("order rig", text),
        target: oneOf("order", "conversation"),
        ...each("match args", textMap),
      }),
    }),
  }),
  ...PRICING,
}

const MONITOR: Fields = {
  name,
  ...each("owner repo rig repair_route repair_workflow webhook_secret_env webhook_secret_key", text),
  ...each("base_branches notify", texts),
  poll_interval: duration,
  merge_queue: oneOf("ignore", "observe", "repair"),
}

export const MONITOR_PATCHES: Fields = noEffect(NO_GITHUB, {
  github_pr_monitor: tables({ ...MONITOR, notify_append: texts }),
})

export const CITY_SERVICES: Fields = {
  ...noEffect(NO_SERVER, {
    api: table({
      port: count,
      ...each("bind write_auth_verify_key read_auth_verify_key", text),
      ...each("allow_mutations write_auth_required write_auth_allow_unverified read_auth_required", boolean),
    }),
    webhooks: table({
      allow_public: tables({ name, source: name, digest: text }),
      jwt_policy: tables(each("name issuer audience jwks_url", name)),
      rate_limit: table({ ...rate, override: tables({ name, ...rate }) }),
    }),
    extmsg: table({ default_route: tables({ ...each("provider agent", name), account_id: text }) }),
  }),
  ...noEffect(NO_GITHUB, { github: table({ pr_monitor: tables(MONITOR) }) }),
  ...USAGE,
  ...noEffect("gc has no convergence loops. Use a step's check", {
    convergence: table(each("max_per_agent max_total", count)),
  }),
  doctor: table({
    ...noEffect("gc doctor does not measure worktrees", {
      ...each("worktree_rig_warn_size worktree_rig_error_size", text),
      nested_worktree_prune: boolean,
    }),
    check: about("Scripts that gc doctor runs.", tables({ name, script: name, ...each("description fix", text) })),
  }),
}
