import { rmSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import fc from "fast-check"
import { describe, expect, it } from "vitest"
import { resetTimeIn } from "../../src/city/providers/reset.ts"
import type { Call } from "../../src/city/transcripts/format.ts"
import { FORMATS } from "../../src/city/transcripts/locate.ts"
import { type Cursor, readRows } from "../../src/city/transcripts/rows.ts"
import { count, type Counted } from "../../src/city/usage/count.ts"
import { makeDirectory } from "../support/city.ts"
import { recorded } from "./desk.ts"

/** Counts what a file has gained, through state that is stored as JSON in between. */
const meterOn = (format: keyof typeof FORMATS, file: string) => {
  let state: { cursor?: Cursor; counted: Counted } = { counted: { seen: [], floor: 0 } }
  const total = { calls: 0, input: 0, output: 0, cacheRead: 0 }
  return async (text: string | Buffer) => {
    writeFileSync(file, text)
    const calls: Array<Call | undefined> = []
    const cursor = await readRows(file, state.cursor, (row, memory) => calls.push(FORMATS[format].call(row, memory)))
    const { counted, fresh } = count(
      state.counted,
      calls.filter((call) => call !== undefined),
    )
    state = JSON.parse(JSON.stringify({ cursor, counted })) as typeof state
    for (const call of fresh)
      for (const key of ["calls", "input", "output", "cacheRead"] as const) total[key] += call[key]
    return { ...total }
  }
}

const FOUR_ANSWERS = { calls: 4, input: 400, output: 80, cacheRead: 4000 }
const scratch = (name = "t.jsonl"): string => join(makeDirectory().path, name)

describe.each(["claude", "codex", "gemini"] as const)("a transcript of %s", (program) => {
  it("counts each answer once, wherever it is cut and however often it is rewritten", async () => {
    const [text, file] = [Buffer.from(recorded(program)), scratch()]
    const cuts = fc.array(fc.tuple(fc.nat(text.length), fc.constantFrom("", "", "{}\n", "cut sho\r\n")), {
      maxLength: 6,
    })
    await fc.assert(
      fc.asyncProperty(cuts, async (states) => {
        rmSync(file, { force: true })
        const read = meterOn(program, file)
        for (const [end, before] of states) await read(Buffer.concat([Buffer.from(before), text.subarray(0, end)]))
        expect(await read(text)).toEqual(FOUR_ANSWERS)
      }),
      { seed: 7, numRuns: 40 },
    )
  })
})

it("ignores totals that Codex repeats, and follows those that begin again", async () => {
  const [text, read] = [recorded("codex"), meterOn("codex", scratch())]
  const totals = text.split("\n").filter((line) => line.includes("token_count"))
  const later = (line: string): string => `${line.replace("T19", "T20")}\n`
  expect(await read(text + later(totals.at(-1)!))).toEqual(FOUR_ANSWERS)
  expect(await read(text + later(totals.at(-1)!) + later(totals[0]!))).toMatchObject({ calls: 5, input: 500 })
})

it("reads the single file that older versions of Gemini CLI rewrite", async () => {
  const [rows, read] = [recorded("gemini").trim().split("\n"), meterOn("gemini", scratch("t.json"))]
  await read(`{"messages":[${rows.slice(0, 9).join()}]}`)
  await read('{"messages":[')
  expect(await read(`{"messages":[${rows.join()}]}`)).toEqual(FOUR_ANSWERS)
})

const line = (at: number, output_tokens: number): string =>
  `${JSON.stringify({ type: "assistant", timestamp: new Date(at), message: { id: `m${at}`, usage: { output_tokens } } })}\n`

it("counts what an answer grows by, and nothing twice when a long history is copied", async () => {
  const read = meterOn("claude", scratch())
  const history = Array.from({ length: 1000 }, (_, at) => line(at + 1, 1) + line(at + 1, 3)).join("")
  expect(await read(history)).toMatchObject({ calls: 1000, output: 3000 })
  expect(await read(`{}\n${history}${line(2000, 5)}`)).toMatchObject({ calls: 1001, output: 3005 })
})

it.each([
  ["You've hit your limit · resets 3pm (America/New_York)", "2027-03-13T20:01"],
  ["You've hit your limit · resets 4:30am\n     (America/New_York)", "2027-03-14T08:31"],
  ["You've hit your weekly limit · resets Mar 16 at 9am (Asia/Kolkata)", "2027-03-16T03:31"],
  ["You've hit your limit · resets 12pm (UTC)", "2027-03-13T12:03"],
  ["■ You've hit your usage limit. Try again in 1 day 2 hours 5 minutes.", "2027-03-14T14:08"],
  [
    "■ You've hit your usage limit. Try again at Mar 20th, 2027 3:05 PM.",
    new Date(2027, 2, 20, 15, 6).toISOString().slice(0, 16),
  ],
  ["resets 3pm (Nowhere/Land)", undefined],
  ["resets Jan 2, 3pm (UTC)", undefined],
  ["Credit balance too low", undefined],
])("reads when a quota is back from %j", (screen, expected) => {
  const time = resetTimeIn(screen, Date.parse("2027-03-13T12:02Z"))
  expect(time && new Date(time).toISOString().slice(0, 16)).toBe(expected)
})
