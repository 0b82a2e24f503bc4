import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { Refusal } from "../../base/errors.ts"
import { Databases } from "../../city/exchange/databases.ts"
import {
  checkIds,
  checkSource,
  dismissImport,
  importChecked,
  type Report,
  type Sample,
} from "../../city/exchange/import.ts"
import { findSource } from "../../city/exchange/source.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { currentWorkspace, reading, serving, withDatabases, withoutNotice } from "../layers.ts"
import { withProgress } from "../terminal.ts"
import { confirm } from "./confirm.ts"

const warningsOf = (report: Report): Array<string> => {
  const about = ({ count, names }: Sample, what: string, advice: string): Array<string> =>
    count === 0 ? [] : [`${what}: ${count} (${names.join(", ")}${names.length === 10 ? ", …" : ""}). ${advice}`]
  const loose = `Edges to beads that are not here: ${report.loose}. They block nothing until those are imported.`
  return [
    ...about(
      report.workflows,
      "Beads of unfinished workflows",
      "No run stands behind them, so they are blocked. Sling the work again and close them, or free a step with: gc bd update ID --status open",
    ),
    ...about(report.pinned, "Open beads with the pinned flag", "They are blocked, so that nobody takes them as work."),
    ...about(report.cycles, "Cycles", "Break each with: gc bd dep remove ID ID"),
    ...about(report.gates, "Open gates", "Nothing here watches them. Close each when its wait is over."),
    ...about(
      report.customStatuses,
      "Beads with a custom status",
      "They count as blocked until they are given another.",
    ),
    ...about(
      report.elsewhere,
      "Beads with another prefix",
      "They are listed in the rig that has it, or else in the city.",
    ),
    ...about(report.keptEntries, "Memories and settings that differ here", "They were left as they are."),
    ...(report.loose > 0 ? [loose] : []),
  ]
}

export const importBeads: Command = command({
  summary: "Bring in beads from Beads: an export, or its database",
  details: `The source is a JSONL file, - for standard input, or a mysql:// URL. With none, it is the
server that .beads/ names, or else .beads/issues.jsonl or .gc/beads.json. It is only read.
A bead that is newer here is kept, and a bad line stops the import before anything is written.`,
  examples: ["gc bd import", "gc bd import --rig web backup.jsonl", "gc bd import mysql://root@127.0.0.1:3307/hq"],
  args: { named: argument.optional("source") },
  flags: {
    input: flag.text("-i, --input FILE", "The source"),
    dryRun: flag.boolean("--dry-run", "Only check the source"),
    dismiss: flag.boolean("--dismiss", "Import nothing, and stop warning that there is Beads data here"),
    json: flag.json,
  },
  run: ({ named, input, dryRun, dismiss, json }) =>
    Effect.gen(function* () {
      if ([named, input, dismiss].filter(Boolean).length > 1 || (dismiss && dryRun))
        return yield* new Refusal("invalid_argument", "Give one source, or --dismiss by itself.")
      const workspace = yield* Effect.zipRight(withoutNotice, currentWorkspace)
      if (dismiss) {
        yield* serving(workspace, dismissImport(workspace.place))
        return yield* confirm(json, { dismissed: true }, "✓ The Beads data here will not be mentioned again")
      }
      const found = Effect.flatMap(Databases, (databases) =>
        attempt(() => findSource(databases, workspace, named ?? input)),
      )
      const checked = yield* withProgress("Reading the beads", Effect.flatMap(withDatabases(found), checkSource))
      yield* reading(workspace, checkIds(checked))
      const [source, { beads, tombstones }] = [checked.source.name, checked.counts]
      if (dryRun)
        return yield* confirm(
          json,
          { source, beads, tombstones, dry_run: true },
          `${source} can be imported: ${beads} beads`,
        )
      const report = yield* withProgress("Importing", serving(workspace, importChecked(workspace.place, checked)))
      const { created, updated, unchanged, kept, memories } = report
      const warnings = warningsOf(report)
      yield* confirm(json, { source, created, updated, unchanged, kept, memories, tombstones, warnings }, [
        `✓ Imported ${source}: ${created} new, ${updated} updated, ${unchanged} unchanged, ${kept} kept as they are here, ${memories} memories`,
        ...(tombstones > 0 ? [`Tombstones passed over: ${tombstones}.`] : []),
        ...warnings,
      ])
    }),
})
