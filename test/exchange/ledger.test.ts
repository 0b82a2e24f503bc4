import * as Effect from "effect/Effect"
import fc from "fast-check"
import { expect, it } from "vitest"
import { type EngineServices, engineLayer } from "../../src/adapters/layer.ts"
import type { GcError } from "../../src/base/errors.ts"
import { edgesByBead } from "../../src/city/beads/json.ts"
import { decodeLine } from "../../src/city/exchange/decode.ts"
import { encodeBead } from "../../src/city/exchange/encode.ts"
import { checkSource, importChecked } from "../../src/city/exchange/import.ts"
import { adopt } from "../../src/engine/beads/adopt.ts"
import { removeDependency } from "../../src/engine/beads/dependencies.ts"
import { commit } from "../../src/engine/ledger.ts"
import { getBeads, readyBeads } from "../../src/engine/read/beads.ts"
import { issue, type Line, needs, parsed } from "./records.ts"

const run = <A>(body: Effect.Effect<A, GcError, EngineServices>): Promise<A> =>
  Effect.runPromise(Effect.provide(body, engineLayer({ store: ":memory:" })))

async function* stream(lines: ReadonlyArray<Line>): AsyncIterable<string> {
  for (const line of lines) yield JSON.stringify(line)
}

/** The tombstone lets `lines` be none: an empty source is refused. */
const load = (lines: ReadonlyArray<Line>) =>
  checkSource({ name: "in", numbered: true, lines: stream([...lines, issue("a-0", { status: "tombstone" })]) }).pipe(
    Effect.flatMap((checked) => importChecked(undefined, checked)),
    Effect.scoped,
  )

const ready = Effect.map(readyBeads({ order: "oldest" }), (beads) => beads.map(({ id }) => id).sort())

const dump = (ids: ReadonlyArray<string>) =>
  Effect.gen(function* () {
    const beads = yield* getBeads(ids)
    const edges = yield* edgesByBead("from", beads)
    return parsed(beads.map((bead) => encodeBead(bead, edges.get(bead.id)!, [])).join("\n"))
  })

const IDS = ["a-1", "a-1.1", "a-2", "b-1", "b-2", "b-3"]
const words = fc.string({ unit: "grapheme", minLength: 1 }).filter((text) => text.trim() !== "" && !text.includes("\0"))
const TIMES = ["2026-01-02T03:04:05Z", "2025-03-01T10:00:00.120Z", "2025-10-31T23:59:59.123456789-07:00"]
const time = fc.constantFrom(...TIMES)

const record = (id: string, updated_at: string): fc.Arbitrary<Line> =>
  fc
    .record({
      title: words,
      created_at: fc.constant(TIMES[IDS.indexOf(id) % TIMES.length]),
      closed: fc.option(time, { freq: 2 }),
      targets: fc.shuffledSubarray([...IDS.filter((other) => other !== id), "gone-1", "external:p:q"], {
        maxLength: 3,
      }),
      metadata: fc.dictionary(fc.constantFrom("k", "l", "m n"), fc.jsonValue({ maxDepth: 2 }), { minKeys: 1 }),
      unknown: fc.jsonValue({ maxDepth: 1 }),
    })
    .map(({ closed, targets, ...fields }) =>
      issue(id, {
        ...fields,
        updated_at,
        ...(closed && { status: "closed", closed_at: closed }),
        ...(targets.length > 0 && needs(id, ...targets)),
      }),
    )
    .map((line) => JSON.parse(JSON.stringify(line)))

const ledger = (updatedAt: string) => fc.tuple(...IDS.map((id) => record(id, updatedAt)))

it("ends with the newest records and the right beads ready, however they are divided and ordered", () =>
  fc.assert(
    fc.asyncProperty(
      ledger("2026-05-01T00:00:00Z"),
      ledger("2026-06-01T00:00:00Z"),
      fc.infiniteStream(fc.nat(3)),
      (older, newer, turns) =>
        run(
          Effect.gen(function* () {
            const parts: Array<Array<Line>> = [[], [], [], []]
            for (const line of [...older, ...newer]) parts[turns.next().value as number]!.push(line)
            for (const part of parts) yield* load(part)
            expect(yield* dump(IDS)).toEqual(newer)
            const open = newer.filter(({ status }) => status === "open")
            const isFree = ({ dependencies = [] }: Line) =>
              !(dependencies as Array<Line>).some((edge) => open.some(({ id }) => id === edge["depends_on_id"]))
            expect(yield* ready).toEqual(open.filter(isFree).map(({ id }) => id))
            expect(yield* load(newer)).toMatchObject({ unchanged: IDS.length })
          }),
        ),
    ),
    { seed: 5, numRuns: 60 },
  ))

it("offers no bead before its blocker has arrived, and finishes when it is run again", () =>
  run(
    Effect.gen(function* () {
      const lines = [issue("a-1", needs("a-1", "a-3")), issue("a-2", needs("a-2", "gone-1")), issue("a-3")]
      const first = lines.slice(0, 2).map((line) => decodeLine(JSON.stringify(line), 1))
      yield* commit((draft) =>
        adopt(
          draft,
          first.flatMap((line) => (line.kind === "bead" ? line.bead : [])),
        ),
      )
      expect(yield* ready).toEqual([])
      expect(yield* load(lines)).toMatchObject({ created: 1, unchanged: 2, loose: 1 })
      expect(yield* ready).toEqual(["a-2", "a-3"])
    }),
  ))

it("offers no bead that is pinned or has a custom status, and gives each back as it came", () =>
  run(
    Effect.gen(function* () {
      const lines = [issue("a-1", { pinned: true }), issue("a-2", { status: "review" }), issue("a-3")]
      expect(yield* load(lines)).toMatchObject({ pinned: { names: ["a-1"] }, customStatuses: { names: ["review"] } })
      expect(yield* ready).toEqual(["a-3"])
      expect(yield* dump(["a-1", "a-2", "a-3"])).toEqual(lines)
    }),
  ))

it("lets an edge to a missing bead be removed", () =>
  run(
    Effect.gen(function* () {
      yield* load([issue("a-1", needs("a-1", "b-1"))])
      yield* commit((draft) => removeDependency(draft, "a-1", "b-1"))
      yield* load([issue("b-1")])
      expect(yield* ready).toEqual(["a-1", "b-1"])
    }),
  ))

it.each<[string | Line, string]>([
  ["{", "not JSON"],
  ["<<<<<<< HEAD", "merge conflict"],
  ["[]", "must be a JSON object"],
  [{ id: "gc:retention" }, "id must be"],
  [{ title: "" }, "a-1: title is missing"],
  [{ labels: [1] }, "labels[0] must be text"],
  [{ due_at: "2026-02-30T00:00:00Z" }, "due_at must be a time"],
  [{ issue_type: "gc:limiter" }, "the engine's own"],
  [{ dependencies: [{ depends_on_id: "a-2", type: "member-of" }] }, "dependencies[0].type"],
  [needs("a-1", "a-1"), "is the bead itself"],
  [{ _type: "other" }, "_type"],
])("refuses %j", (line, message) => {
  expect(() => decodeLine(typeof line === "string" ? line : JSON.stringify(issue("a-1", line)), 1)).toThrow(message)
})
