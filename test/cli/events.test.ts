import { existsSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { gunzipSync } from "node:zlib"
import { expect, it } from "vitest"
import { makeCity, type Sandbox } from "../support/city.ts"
import { create, step, workflow } from "../support/ledger.ts"
import { sql } from "../support/stores.ts"

type Line = Record<string, unknown>
const parse = (text: string): Array<Line> =>
  text
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line) as Line)
const events = async (city: Sandbox, ...args: ReadonlyArray<string>) => parse(await city.ok("events", ...args))

it("records an event of the user's, and finds it by its payload", async () => {
  const city = makeCity()
  const flags = ["--subject", "api", "--message", "é\nok", "--actor", "ci", "--payload", '{"to":{"env":"a=b"}}']
  expect(await city.json("event", "emit", "deploy.done", ...flags)).toMatchObject({
    has_payload: true,
    submitted: true,
  })
  const id = await create(city, "Work")
  await city.ok("event", "emit", "bead.updated", "--bead-payload", id)
  expect(await events(city, "--payload-match", "to.env=c", "--payload-match", "to.env=a=b")).toEqual([
    {
      seq: 1,
      type: "deploy.done",
      ts: expect.any(String),
      actor: "ci",
      subject: "api",
      message: "é\nok",
      payload: { to: { env: "a=b" } },
      ok: true,
    },
  ])
  expect(await events(city, "--after-cursor", "other:9,test-city:2", "--since", "1h")).toMatchObject([
    { seq: 3, subject: id, payload: { bead: { id, title: "Work" } } },
  ])
})

it("refuses reserved events, and only reports other trouble, recording nothing", async () => {
  const city = makeCity()
  const refusals = {
    reserved_actor: ["x", "--actor", "cache-me"],
    bead_payload_refused: ["bead.closed", "--payload", "{}"],
    journal_derived_refused: ["op.changed"],
    bead_payload_not_found: ["bead.closed", "--bead-payload", "tc-none"],
    reserved_type: ["run.finished"],
  }
  for (const [code, args] of Object.entries(refusals)) {
    const outcome = await city.gc("event", "emit", ...args, "--json")
    expect([outcome.code, JSON.parse(outcome.stdout)]).toMatchObject([1, { ok: false, error: { code } }])
  }
  expect(await city.gc("event", "emit", "x", "--payload", "{", "--json")).toEqual({
    code: 0,
    stdout: expect.stringContaining('"submitted":false'),
    stderr: expect.stringContaining("--payload is not JSON"),
  })
  expect(existsSync(join(city.path, ".gc"))).toBe(false)
  await city.ok("event", "emit", "bead.deleted", "--bead-payload", "tc-gone")
  expect(await events(city)).toMatchObject([{ type: "bead.deleted", subject: "tc-gone" }])
})

it("archives each event once, and warns a reader of those that have been deleted", async () => {
  const city = makeCity()
  const rotate = async () => JSON.parse(await city.ok("events", "rotate")) as { archive: { path: string } }
  const archived = ({ archive }: { archive: { path: string } }) =>
    parse(gunzipSync(readFileSync(archive.path)).toString()).map(({ type }) => type)
  await city.ok("event", "emit", "one")
  const first = await rotate()
  expect(first).toMatchObject({ rotated: true, archive: { first_seq: 1, last_seq: 1 }, anchor_event: { seq: 2 } })
  expect(await rotate()).toMatchObject({ rotated: false, ok: true })
  await city.ok("event", "emit", "two")
  expect([archived(first), archived(await rotate())]).toEqual([["one"], ["events.rotated", "two"]])

  await sql(join(city.path, ".gc/store/gc.db"), "DELETE FROM gc_events WHERE last_seq < 4")
  const { stdout, stderr } = await city.gc("events", "--after", "1")
  expect([parse(stdout).map(({ seq }) => seq), stderr]).toEqual([[4], expect.stringContaining("events 2 to 3")])
})

it("lists a workflow's run, and describes it in execution events", async () => {
  const city = makeCity({ "formulas/flow.toml": workflow("flow", step("a") + step("b", 'needs = ["a"]')) })
  await city.ok("formula", "cook", "flow")
  const { runs } = await city.json<{ runs: Array<{ id: string }> }>("run", "list", "--state", "running")
  expect(runs).toMatchObject([{ workflow: "flow", state: "running", started_at: expect.any(String) }])
  const { id } = runs[0]!
  await city.ok("bd", "update", `${id}.1`, "--claim")
  await city.ok("bd", "close", `${id}.1`)
  const defined = [
    { type: "execution.step_defined", run_id: id, subject: `${id}.1`, step_id: "a", depends_on_step_ids: [] },
    { type: "execution.step_defined", run_id: id, subject: `${id}.2`, step_id: "b", depends_on_step_ids: ["a"] },
  ]
  expect(
    await events(city, "--type", "execution.step_defined,execution.step_started,execution.step_completed"),
  ).toMatchObject([
    ...defined,
    { type: "execution.step_started", step_id: "a" },
    { type: "execution.step_completed", step_id: "a" },
  ])
  const after = (await city.ok("events", "--seq")).trim()
  expect(await events(city, "reemit-execution", "--run", id)).toMatchObject([{ step_count: 2, applied: false }])
  await city.ok("events", "reemit-execution", "--run", id, "--apply")
  expect(await events(city, "--after", after)).toMatchObject(defined)
})
