// The keys of an order's file, and of a city's overrides for it.
import {
  type Fields,
  about,
  boolean,
  duration,
  each,
  environment,
  mapOf,
  noEffect,
  oneOf,
  required,
  table,
  text,
  texts,
} from "./field.ts"

export const TRIGGERS: ReadonlyArray<string> = ["cooldown", "cron", "condition", "event", "manual", "webhook"]

const trigger = oneOf(...TRIGGERS)

const OVERRIDABLE: Fields = {
  enabled: boolean,
  trigger: about("What makes it fire.", trigger),
  gate: about("The older name of trigger.", trigger),
  interval: about("For a cooldown: the time between firings.", duration),
  schedule: about("For cron: five fields.", text),
  tz: about("For cron: the time zone.", text),
  check: about("For a condition: a command that succeeds when it should fire.", text),
  on: about("For an event: its type.", text),
  pool: about("The agent that its formula is routed to.", text),
  ...each("timeout check_timeout", duration),
  env: about("Variables for exec.", environment),
  ...noEffect("gc never has to guess whether an earlier firing is still at work", { idempotent: boolean }),
}

export const ORDER: Fields = {
  description: text,
  formula: about("The formula to start.", text),
  exec: about("A shell command to run, in place of a formula.", text),
  scope: oneOf("city", "rig"),
  ...OVERRIDABLE,
  no_work_gate: about("Lets it fire while its last firing is still at work.", boolean),
  params: mapOf(table({ required: boolean })),
  requires_backend: about("The kinds of store that it works on.", { kind: "oneOrMore" }),
  skip_aliases: about("Other names under which [orders] skip may list it.", texts),
}

export const ORDER_FILE: Fields = { order: required(table(ORDER)) }

export const ORDER_OVERRIDE: Fields = {
  name: required(about("The order to change.", text)),
  rig: about('The rig whose order it is, or "*" for all.', text),
  ...OVERRIDABLE,
}
