import * as Effect from "effect/Effect"
import { expect, it } from "vitest"
import { engineLayer } from "../../src/adapters/layer.ts"
import { provenanceOf } from "../../src/city/agents/provenance.ts"
import { readRoster } from "../../src/city/config/agents.ts"
import { readCity } from "../../src/city/config/city.ts"
import { openSession, vacancy } from "../../src/city/sessions/seats.ts"
import { commit } from "../../src/engine/ledger.ts"
import { makeCity } from "../support/city.ts"

const FILES = {
  "city.toml": '[[rigs]]\nname = "shop"\n[[named_session]]\nname = "boss"\ntemplate = "mayor"\n',
  "agents/mayor/agent.toml": "max_active_sessions = 1",
  "agents/worker/agent.toml": 'dir = "shop"\nmax_active_sessions = 3',
  "agents/worker/namepool.txt": "ada\n",
}

it("vouches for the exact names of its agents, seats and sessions, and for no others", async () => {
  const roster = readRoster(readCity(makeCity(FILES).path))
  const expected = {
    roster: ["mayor", "boss", "shop/worker", "shop/ada", "shop/worker-3", "shop--worker-2"],
    session_record: ["tc-s1", "scratch", "s-scratch"],
    absent_from_roster: ["worker", "shop/worker-4", "shop/worker-02", "shop/their.worker-2", "mill/worker", "mayor-2"],
  }
  const session = vacancy({ template: "mayor", origin: "manual", alias: "scratch", name: "s-scratch" })
  const program = Effect.gen(function* () {
    yield* commit((draft) => openSession(draft, "tc-s1", session))
    for (const [reason, names] of Object.entries(expected))
      for (const name of names) expect((yield* provenanceOf(roster, name)).reason, name).toBe(reason)
  })
  await Effect.runPromise(Effect.provide(program, engineLayer({ store: ":memory:" })))
})

it("exits with 0, 1, or 2 when it cannot tell", async () => {
  const city = makeCity(FILES)
  const ask = (...words: ReadonlyArray<string>) => city.gc("agent", "is-foreign", ...words)
  expect(await ask("boss")).toEqual({ code: 0, stdout: "boss local: roster\n", stderr: "" })
  const foreign = await ask("--json", "--", "--help")
  expect([foreign.code, JSON.parse(foreign.stdout)]).toMatchObject([1, { identity: "--help", verdict: "foreign" }])
  expect((await ask()).code).toBe(2)
  city.write({ "city.toml": "[" })
  expect(await ask("boss")).toMatchObject({ code: 2, stdout: expect.stringContaining("boss unknown: no_config") })
})
