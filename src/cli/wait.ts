import * as Effect from "effect/Effect"
import { readCensus } from "../city/sessions/read.ts"
import type { Session, Wait } from "../city/sessions/record.ts"
import { lookUp, request } from "../city/sessions/target.ts"
import { addWait, endWaitByHand, findWait } from "../city/sessions/waits.ts"
import * as argument from "./frontend/argument.ts"
import { type Command, command } from "./frontend/command.ts"
import * as flag from "./frontend/flag.ts"
import { reading, updating } from "./layers.ts"
import { columns, print, printResult } from "./output.ts"
import { withSession } from "./session/scope.ts"

type Found = { readonly session: Session; readonly wait: Wait }

const asJson = ({ session, wait }: Found): object => ({
  id: wait.id,
  session_id: session.id,
  session_name: session.name,
  state: wait.state,
  kind: "deps",
  dep_ids: wait.beads,
  dep_mode: wait.any ? "any" : "all",
  registered_epoch: String(wait.epoch),
  nudge_id: wait.nudge,
  note: wait.note,
  status: wait.state === "pending" ? "open" : "closed",
  created_at: new Date(wait.at),
})

const asTable = (found: ReadonlyArray<Found>): Array<string> =>
  columns([
    ["WAIT", "SESSION", "STATE", "FOR", "NOTE"],
    ...found.map(({ session, wait }) => [
      wait.id,
      session.alias,
      wait.state,
      wait.beads.join(wait.any ? " or " : " and "),
      wait.note,
    ]),
  ])

export const register: Command = command({
  summary: "Have a session told, and woken, when some beads have closed",
  examples: ['gc session wait --on-beads sh-4k2xa --note "Then merge" --sleep'],
  args: { name: argument.optional("session") },
  flags: {
    beads: flag.commaList("--on-beads IDS", "The beads to wait for"),
    any: flag.boolean("--any", "One of them is enough"),
    note: flag.text("--note TEXT", "What to tell the session then"),
    sleep: flag.boolean("--sleep", "Stop the session until then. It keeps its work"),
  },
  run: ({ name, note = "", ...rest }) =>
    withSession(updating, { name }, (target) =>
      Effect.flatMap(
        request("wait", target, (draft, session) => addWait(draft, session, { ...rest, note }), true),
        ({ id }) => print(`Registered wait ${id}`),
      ),
    ),
})

const list = command({
  summary: "List the waits of open sessions",
  examples: ["gc wait list --state pending"],
  flags: {
    name: flag.text("--session SESSION", "Only this session's"),
    state: flag.choice("--state STATE", "Only those in this state", ["pending", "ready", "canceled", "failed"]),
    json: flag.json,
  },
  run: ({ name, state, json }) =>
    withSession(reading, { name }, (target) =>
      Effect.gen(function* () {
        const sessions = name === undefined ? (yield* readCensus).sessions : [yield* lookUp(target)]
        const all = sessions.flatMap((session) => session.waits.map((wait) => ({ session, wait })))
        const found = all.filter(({ wait }) => wait.state === (state ?? wait.state))
        if (json) return yield* printResult({ city_path: target.place.city.path, waits: found.map(asJson) })
        return yield* print(found.length > 0 ? asTable(found) : "No waits.")
      }),
    ),
})

const ID = { id: argument.required("wait-id") }

const inspect = command({
  summary: "Show one wait",
  examples: ["gc wait inspect mc-4k2xa-w7"],
  args: ID,
  flags: { json: flag.json },
  run: ({ id, json }) =>
    withSession(reading, { name: undefined }, ({ place }) =>
      Effect.flatMap(findWait(id), (found) =>
        json ? printResult({ city_path: place.city.path, wait: asJson(found) }) : print(asTable([found])),
      ),
    ),
})

const ending = (action: string, state: "ready" | "canceled", summary: string): Command =>
  command({
    summary,
    examples: [`gc wait ${action} mc-4k2xa-w7`],
    args: ID,
    flags: { json: flag.json },
    run: ({ id, json }) =>
      Effect.zipRight(
        withSession(updating, { name: undefined }, () => endWaitByHand(id, state)),
        json ? printResult({ command: `wait ${action}`, action, name: id, state }) : print(`Wait ${id} is ${state}.`),
      ),
  })

export const wait: Command = command({
  summary: "See and end what sessions are waiting for",
  subcommands: {
    list: async () => list,
    inspect: async () => inspect,
    ready: async () => ending("ready", "ready", "End a wait now, and tell its session"),
    cancel: async () => ending("cancel", "canceled", "End a wait without telling its session"),
  },
})
