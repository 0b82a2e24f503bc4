// How often sessions fail, by model, version of the prompt and rig.
import * as Effect from "effect/Effect"
import type { GcError } from "../base/errors.ts"
import { withStore } from "../engine/read/beads.ts"
import type { Store } from "../engine/store.ts"
import { SessionEvent } from "./sessions/record.ts"

/** As `gc events` prints one. */
export interface Happening {
  readonly type: string
  readonly at: number
  readonly subject?: string | undefined
  readonly session?: string | undefined
  readonly payload?: Readonly<Record<string, unknown>> | null | undefined
}

const COUNTS = {
  [SessionEvent.crashed]: "crashed",
  [SessionEvent.quarantined]: "quarantined",
  [SessionEvent.idleKilled]: "idle_killed",
  [SessionEvent.draining]: "drained",
} as const

export interface Group extends Record<(typeof COUNTS)[keyof typeof COUNTS] | "sessions" | "unhealthy_total", number> {
  readonly key: { readonly model: string; readonly prompt_version: string; readonly rig: string }
}

export interface Reliability {
  readonly groups: ReadonlyArray<Group>
  readonly total: Group
  /** Events of sessions whose start is not among the events. */
  readonly skipped: number
  /** Starts that name no model, and no prompt. */
  readonly unlabelled: { readonly model: number; readonly prompt_version: number }
}

export interface Window {
  readonly since: number
  readonly until: number
  readonly model: string | undefined
  readonly rig: string | undefined
}

const groupOf = (key: Group["key"]): Group => ({
  key,
  sessions: 0,
  crashed: 0,
  quarantined: 0,
  idle_killed: 0,
  drained: 0,
  unhealthy_total: 0,
})

/** Gas City says what a session runs in `worker.operation` events, of which it has many for each. */
const OPERATION = "worker.operation"

/** `events` are oldest first, and may begin before the window, since a session does. Each start counts as a session. */
export const reliability = (events: Iterable<Happening>, { since, until, model, rig }: Window): Reliability => {
  const [groups, total] = [new Map<string, Group>(), groupOf({ model: "", prompt_version: "", rig: "" })]
  const lives = new Map<string, { readonly key: Group["key"]; isCounted: boolean }>()
  const unlabelled = { model: 0, prompt_version: 0 }
  let skipped = 0
  for (const { type, at, subject, session, payload } of events) {
    const text = (name: string): string => (typeof payload?.[name] === "string" ? payload[name] : "")
    const id = text("session_id") || session || subject || ""
    const keyNow = (): Group["key"] => ({
      model: text("model"),
      prompt_version: text("prompt_version"),
      rig: /^(.*)\//.exec(text("template") || text("agent_name"))?.[1] ?? "",
    })
    const isStart = (type === SessionEvent.woke && text("template") !== "") || (type === OPERATION && !lives.has(id))
    // A start that failed has no event of its own.
    if (isStart || (type === SessionEvent.crashed && !lives.has(id) && text("template")))
      lives.set(id, { key: keyNow(), isCounted: false })
    const [life, count] = [lives.get(id), COUNTS[type as keyof typeof COUNTS] as keyof typeof total | undefined]
    if (at < since || at > until || (!isStart && !count)) continue
    if (!life) skipped++
    if (!life || (model ?? life.key.model) !== life.key.model || (rig ?? life.key.rig) !== life.key.rig) continue
    const name = JSON.stringify(life.key)
    const group = groups.get(name) ?? groups.set(name, groupOf(life.key)).get(name)!
    for (const sum of [group, total]) {
      if (!life.isCounted) sum.sessions++
      if (count && count !== "key") [sum[count], sum.unhealthy_total] = [sum[count] + 1, sum.unhealthy_total + 1]
    }
    if (!life.isCounted)
      for (const field of ["model", "prompt_version"] as const) unlabelled[field] += Number(life.key[field] === "")
    life.isCounted = true
  }
  return {
    groups: [...groups.values()].toSorted((a, b) => b.unhealthy_total - a.unhealthy_total),
    total,
    skipped,
    unlabelled,
  }
}

const PAGE = 10_000

export const sessionHistory: Effect.Effect<Array<Happening>, GcError, Store> = withStore(async (store) => {
  const [found, upTo, types] = [
    [] as Array<Happening>,
    await store.lastSeq(),
    [SessionEvent.woke, ...Object.keys(COUNTS)],
  ]
  for (let after = 0; after < upTo;) {
    const page = await store.events({ after, upTo, types, limit: PAGE })
    for (const event of page) found.push(event)
    after = page.length < PAGE ? upTo : page.at(-1)!.seq
  }
  return found
})
