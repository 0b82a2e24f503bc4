import * as Effect from "effect/Effect"
import { TARGET_BRANCH } from "../../base/keys.ts"
import { type Convoy, openConvoys, progressOf, readConvoy, strandedIn } from "../../city/convoys/read.ts"
import type { Bead } from "../../engine/bead.ts"
import { OWNED } from "../../engine/flow/convoys.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { currentWorkspace, reading } from "../layers.ts"
import { columns, oneLine, print, printResult } from "../output.ts"

const fieldsOf = ({ metadata }: Bead): Record<string, string | undefined> => ({
  owner: metadata["convoy.owner"],
  notify: metadata["convoy.notify"],
  merge: metadata["convoy.merge"],
  target: metadata[TARGET_BRANCH],
})

const convoyJson = (bead: Bead): object => {
  const { id, title, status, labels } = bead
  return { id, title, status, owned: labels.includes(OWNED), fields: fieldsOf(bead) }
}

const fraction = (convoy: Convoy): string => `${progressOf(convoy).closed}/${convoy.members.length} closed`

export const list: Command = command({
  summary: "List open convoys, with their progress",
  examples: ["gc convoy list --json"],
  flags: {
    synthetic: flag.boolean("--include-synthetic", "Include those made only as a workflow's input"),
    json: flag.json,
  },
  run: ({ synthetic, json }) =>
    Effect.gen(function* () {
      const all = yield* reading(yield* currentWorkspace, openConvoys(synthetic))
      const entry = (each: Convoy): object => ({
        ...convoyJson(each.bead),
        progress: progressOf(each),
        child_ids: each.members.map(({ id }) => id),
      })
      if (json) return yield* printResult({ convoys: all.map(entry), summary: { total: all.length } })
      const rows = all.map((each) => [each.bead.id, each.bead.title, fraction(each)])
      return yield* print(all.length === 0 ? "No open convoys" : columns([["ID", "TITLE", "PROGRESS"], ...rows]))
    }),
})

export const status: Command = command({
  summary: "Show a convoy and its members",
  examples: ["gc convoy status mc-4k2xa --json"],
  args: { id: argument.required("id") },
  flags: { json: flag.json },
  run: ({ id: convoyId, json }) =>
    Effect.gen(function* () {
      const convoy = yield* reading(yield* currentWorkspace, readConvoy(convoyId))
      const { bead, members } = convoy
      const children = members.map(({ id, title, status: state, type, assignee }) => ({
        id,
        title,
        status: state,
        type,
        assignee: assignee || undefined,
      }))
      if (json)
        return yield* printResult({
          convoy: { ...convoyJson(bead), labels: bead.labels },
          progress: progressOf(convoy),
          children,
        })
      const facts = {
        Convoy: bead.id,
        Title: bead.title,
        Status: bead.status,
        Progress: fraction(convoy),
        ...fieldsOf(bead),
      }
      return yield* print([
        ...columns(
          Object.entries(facts).flatMap(([name, value]) =>
            value ? [[`${name[0]!.toUpperCase()}${name.slice(1)}:`, oneLine(value)]] : [],
          ),
        ),
        "",
        ...columns([
          ["ID", "TITLE", "STATUS", "ASSIGNEE"],
          ...members.map((each) => [each.id, each.title, each.status, each.assignee || "-"]),
        ]),
      ])
    }),
})

export const stranded: Command = command({
  summary: "List the members of open convoys that are ready and that nobody has",
  examples: ["gc convoy stranded"],
  flags: { json: flag.json },
  run: ({ json }) =>
    Effect.gen(function* () {
      const convoys = yield* reading(yield* currentWorkspace, openConvoys(false))
      const rows = convoys.flatMap((convoy) => strandedIn(convoy).map(({ id, title }) => [convoy.bead.id, id, title]))
      if (json) return yield* printResult({ command: "convoy.stranded", action: "stranded", stranded: rows.length })
      return yield* print(rows.length === 0 ? "No stranded work" : columns([["CONVOY", "ISSUE", "TITLE"], ...rows]))
    }),
})
