import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { fullJson } from "../../city/beads/json.ts"
import { listWisps, pourWisp, type Sweep, sweepWisps } from "../../city/beads/wisps.ts"
import { prepare } from "../../city/formulas/launch.ts"
import * as argument from "../frontend/argument.ts"
import { type Action, type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { creating, currentWorkspace, reading, updating } from "../layers.ts"
import { print, printJson } from "../output.ts"
import { confirm } from "./confirm.ts"
import { dryRun, typeNamed } from "./flags.ts"
import { beadTable } from "./render.ts"

const HOUR_MS = 36e5

const sweep = (request: Sweep, json: boolean, shape: (ids: ReadonlyArray<string>) => object): Action =>
  Effect.gen(function* () {
    const workspace = yield* currentWorkspace
    const ids = yield* updating(workspace, sweepWisps(workspace.place, request))
    const text = request.dryRun
      ? [...ids, `${ids.length} wisp(s) would be deleted. To go ahead, use --force without --dry-run.`]
      : `✓ Deleted ${ids.length} wisp(s)`
    yield* confirm(json, { ...shape(ids), dry_run: request.dryRun || undefined }, text)
  })

export const purge: Command = command({
  summary: "Delete closed wisps",
  examples: ["gc bd purge --older-than 7d --force"],
  flags: {
    force: flag.boolean("-f, --force", "Do it; without this, only say what would go"),
    age: flag.duration("--older-than AGE", "Only those that last changed this long ago"),
    rehearse: dryRun,
    json: flag.json,
  },
  run: ({ force, age = 0, rehearse, json }) =>
    sweep({ among: "closed", ageMs: age, dryRun: rehearse || !force }, json, (ids) => ({
      [rehearse || !force ? "purge_count" : "purged_count"]: ids.length,
    })),
})

const collect = command({
  summary: "Delete wisps that have been abandoned",
  examples: ["gc bd mol wisp gc --age 24h", "gc bd mol wisp gc --closed --force"],
  flags: {
    age: flag.duration("--age AGE", "Those in which nothing has changed for this long (default: 1h)"),
    all: flag.boolean("--all", "Closed ones of that age too"),
    closed: flag.boolean("--closed", "All closed ones instead, whatever their age; needs --force"),
    force: flag.boolean("-f, --force", "Go ahead with --closed"),
    types: flag.commaList("--exclude-type TYPES", "Spare these types"),
    rehearse: dryRun,
    json: flag.json,
  },
  run: ({ age = HOUR_MS, all, closed, force, types, rehearse, json }) => {
    const isTrial = rehearse || (closed && !force)
    const among = closed ? "closed" : all ? "all" : "live"
    return sweep(
      { among, ageMs: closed ? 0 : age, excludeTypes: types.map(typeNamed), dryRun: isTrial },
      json,
      (ids) => ({
        cleaned_ids: ids,
        cleaned_count: isTrial ? 0 : ids.length,
        deleted_count: isTrial ? 0 : ids.length,
        candidates: ids.length,
      }),
    )
  },
})

const list = command({
  summary: "List wisps",
  examples: ["gc bd mol wisp list --all"],
  flags: { all: flag.boolean("--all", "Include closed ones"), json: flag.json },
  run: ({ all, json }) =>
    Effect.gen(function* () {
      const workspace = yield* currentWorkspace
      const found = yield* reading(workspace, listWisps(workspace.place, all ? "all" : "live"))
      const wisps = found.map((bead) => ({ ...fullJson(bead), type: bead.type }))
      yield* json ? printJson({ wisps, count: wisps.length }) : print(wisps.length > 0 ? beadTable(wisps) : "No wisps.")
    }),
})

const create = command({
  summary: "Make a short-lived molecule from a formula",
  examples: ["gc bd mol wisp patrol --root-only --var rig=web --json"],
  args: { formula: argument.required("formula") },
  flags: {
    vars: flag.pairs("--var KEY=VALUE", "Set a variable"),
    rootOnly: flag.boolean("--root-only", "Make one bead, and none for the steps"),
    rehearse: dryRun,
    json: flag.json,
  },
  run: ({ formula, vars, rootOnly, rehearse, json }) =>
    Effect.gen(function* () {
      const workspace = yield* currentWorkspace
      const prepared = yield* attempt(() => prepare(workspace.place, workspace.home, { formula, vars }))
      const pour = pourWisp(workspace.place, prepared, { rootOnly, dryRun: rehearse })
      const beads = yield* (rehearse ? updating : creating)(workspace, pour)
      const [{ name }, root, count] = [prepared.bundle, beads[0]!.id, beads.length]
      if (rehearse) {
        const titles = beads.map(({ title }) => title)
        return yield* json ? printJson({ dry_run: true, titles }) : print([`Would make ${count} bead(s):`, ...titles])
      }
      const mapping = Object.fromEntries(beads.map(({ id, step }) => [step?.ref ? `${name}.${step.ref}` : name, id]))
      const result = { new_epic_id: root, id_mapping: mapping, created: count, phase: "vapor" }
      return yield* confirm(json, result, [`✓ Created wisp: ${count} issues`, `  Root issue: ${root}`])
    }),
})

export const wisp: Command = {
  ...create,
  subcommands: { create: async () => create, list: async () => list, gc: async () => collect },
}
