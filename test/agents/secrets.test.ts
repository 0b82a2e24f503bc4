import { readFileSync } from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as ManagedRuntime from "effect/ManagedRuntime"
import { describe, expect, it, onTestFinished } from "vitest"
import { engineLayer } from "../../src/adapters/layer.ts"
import { readCity } from "../../src/city/config/city.ts"
import { Orders, ordersLayer } from "../../src/city/orders/service.ts"
import { withStore } from "../../src/engine/read/beads.ts"
import { cleanEnv, GC, makeCity, makeDirectory } from "../support/city.ts"
import { eventually } from "../support/engine.ts"
import { create, show, step, titles, workflow } from "../support/ledger.ts"

const [AMBIENT, GIVEN] = ["canary-ambient-7d1f", "canary-given-90be"]
const CHECKED = step(
  "build",
  'exec = { command = ["./tell", "step"] }',
  "[steps.check]",
  "max_attempts = 1",
  'check = { mode = "exec", path = "judge" }',
)
const config = (lane: string): string => `[workspace.env]\nLANE = "${lane}"\nAPI_KEY = "$VAULT_TOKEN"\n`

describe("the commands of a city that a supervisor serves", () => {
  it("get its store and its [workspace.env] as it is now, and no secret is inherited or stored", async () => {
    const city = makeCity({
      "city.toml": config("first"),
      tell: `#!/bin/sh\nenv > "$1.env"\necho "$API_KEY" >&2\nprintf '{"key":"%s"}' "$API_KEY"\n`,
      judge: "#!/bin/sh\n./tell check\n",
      "formulas/checked.toml": workflow("checked", CHECKED),
      "orders/report.toml": `[order]\ntrigger = "cooldown"\ninterval = "1h"\nexec = "./tell order; '${process.execPath}' '${GC}' bd create reached; exit 1"\n`,
    })
    const store = join(city.path, "elsewhere.db")
    const env = { ...cleanEnv, GH_TOKEN: AMBIENT, VAULT_TOKEN: GIVEN, GC_STORE_URL: join(city.path, "another-city.db") }
    const warnings: Array<string> = []
    const worker = Effect.flatMap(Orders, (orders) =>
      orders.work({ logger: { warn: (text) => void warnings.push(text) } }),
    )
    const services = Layer.provideMerge(ordersLayer(readCity(city.path), { store, env }), engineLayer({ store }))
    const runtime = ManagedRuntime.make(Layer.provideMerge(Layer.scopedDiscard(worker), services))
    onTestFinished(() => runtime.dispose())
    const events = () => runtime.runPromise(withStore((opened) => opened.events({ after: 0, limit: 1000 })))
    const seen = (type: string) =>
      eventually(async () => expect((await events()).map((event) => event.type)).toContain(type))
    await seen("order.failed")

    city.write({ "city.toml": config("second-lane") })
    const client = city.with({ env: { GC_STORE_URL: store } })
    await client.ok("formula", "run", "checked", "--detach")
    await seen("check.ran")
    expect(await titles(client, "list")).toContain("reached")
    for (const [who, lane] of Object.entries({ order: "first", step: "second-lane", check: "second-lane" })) {
      const lines = readFileSync(join(city.path, `${who}.env`), "utf8").split("\n")
      expect(lines, who).toEqual(expect.arrayContaining([`LANE=${lane}`, `API_KEY=${GIVEN}`, `GC_STORE_URL=${store}`]))
      expect(
        lines.filter((line) => /^(GH|VAULT)_TOKEN=/.test(line)),
        who,
      ).toEqual([])
    }
    const beads = await runtime.runPromise(withStore((opened) => opened.scan({ order: "oldest" })))
    const kept = JSON.stringify([beads, await events(), warnings])
    expect(kept).toContain("[redacted]")
    expect(kept).not.toMatch(/canary|second-lane/)
  })
})

describe("a command under gc formula run", () => {
  it("has the caller's environment, and what it prints loses secrets but not words", async () => {
    const tell = `#!/bin/sh\nprintf '{"key":"%s","image":"postgres","fast":false}' "$NPM_TOKEN"\n`
    const env = { NPM_TOKEN: AMBIENT, PGPASSWORD: "postgres", TOKENIZERS_PARALLELISM: "false" }
    const dir = makeDirectory({ tell, "f.toml": workflow("f", step("a", 'exec = { command = ["./tell"] }')) })
    const result = await dir.with({ env }).json("formula", "run", "f.toml")
    expect(result["outputs"]).toEqual({ a: { key: "[redacted]", image: "postgres", fast: false } })
    expect(JSON.stringify(result)).not.toContain(AMBIENT)
  })
})

describe("an agent's own sling_query", () => {
  const cityWith = (query: string) =>
    makeCity({ "city.toml": config("first"), "agents/worker/agent.toml": `sling_query = '${query}'\n` }).with({
      env: { GH_TOKEN: AMBIENT, VAULT_TOKEN: GIVEN },
    })

  it("routes in place of the default, without the caller's secrets, and not in a dry run", async () => {
    const city = cityWith('bd update {} --add-label "{{.Agent}}:${GH_TOKEN-none}"')
    const id = await create(city, "Fix it")
    await city.ok("sling", "worker", id, "--dry-run")
    expect((await show(city, id)).labels ?? []).toEqual([])
    await city.ok("sling", "worker", id)
    const { labels, metadata } = await show(city, id)
    expect({ labels, metadata }).toEqual({ labels: ["worker:none"], metadata: {} })
  })

  it("keeps the bead when it fails, and says why without the secret", async () => {
    const city = cityWith('echo "no use: $API_KEY" >&2; exit 4')
    const { code, stderr } = await city.gc("sling", "worker", "Fix it")
    expect(code).toBe(1)
    expect(stderr).toMatch(
      /the sling_query of worker exited with 4: no use: \[redacted]\nKept, but not routed: \w+-\w+\./,
    )
    expect(await titles(city, "list")).toContain("Fix it")
  })
})
