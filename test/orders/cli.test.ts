import { existsSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { makeCity } from "../support/city.ts"
import { breaches } from "../support/contract.ts"
import { eventually } from "../support/engine.ts"
import { hasShared, NO_SHARED } from "../support/shared.ts"

const REVIEW = {
  "city.toml": '[[rigs]]\nname = "shop"\npath = "shop"\nincludes = ["ops"]',
  "shop/README": "",
  "ops/pack.toml": "",
  "ops/agents/crew/agent.toml": "max_active_sessions = 3",
  "ops/formulas/review.toml":
    'formula = "review"\nrequires = { formula_compiler = ">=2.0.0" }\n[[steps]]\nid = "a"\ntitle = "Review {{pr}}"',
  "ops/orders/review.toml":
    '[order]\nformula = "review"\npool = "crew"\ntrigger = "manual"\nparams = { pr = { required = true } }',
  "orders/nightly.toml": '[order]\nexec = "true"\ntrigger = "cron"\nschedule = "0 3 1 1 *"\ntz = "UTC"',
}

describe("gc order", () => {
  it("prints JSON that fits the published schemas", async (context) => {
    context.skip(!hasShared, NO_SHARED)
    const city = makeCity(REVIEW)
    for (const args of [["run", "review", "--var", "pr=1"], ["list"], ["show", "review"], ["check"], ["history"]]) {
      const { stdout } = await city.gc("order", ...args, "--json")
      expect(breaches(`order/${args[0]}`, JSON.parse(stdout))).toEqual([])
    }
  })

  it("lists the next firing, and sends a rig's formula to that rig's pool", async () => {
    const city = makeCity(REVIEW)
    expect(await city.ok("order", "list")).toMatch(/nightly +exec +cron +0 3 1 1 \* +- +- +\d+-01-01T03:00:00Z/)
    expect(await city.gc("order", "run", "review")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("--var pr="),
    })
    expect(await city.ok("order", "run", "review", "--var", "pr=12")).toMatch(/wisp sh-\w+ → gc.routed_to=shop\/crew/)
    expect(await city.ok("bd", "ready", "--rig", "shop")).toContain("Review 12")
    const sweep = ["order", "sweep-tracking", "review:rig:shop", "--include-wisps", "--stale-after", "0s"]
    expect(await city.ok(...sweep)).toContain("Cancelled 1 stale")
  })

  it("says so when a command fails, or needs another kind of store", async () => {
    const city = makeCity({
      "orders/x.toml": `[order]\ntrigger = "manual"\nrequires_backend = "dolt"\nexec = 'echo "$WHO in $ORDER_DIR"; exit 3'`,
    })
    expect((await city.gc("order", "run", "x")).stderr).toContain("requires the backend dolt, and the store is sqlite")
    expect(await city.gc("order", "run", "x", "--force", "--var", "WHO=$(me)")).toMatchObject({
      code: 1,
      stdout: `$(me) in ${city.path}/orders\n`,
      stderr: expect.stringContaining("exited with 3"),
    })
    expect(await city.json("order", "history")).toMatchObject({ entries: [{ outcome: "failed", exit_code: 3 }] })
  })

  it("has a firing finished by the next worker when its own is killed", async () => {
    const exec = "test -f pid || { echo $$ > pid; exec sleep 600; }"
    const city = makeCity({ "orders/x.toml": `[order]\ntrigger = "cooldown"\ninterval = "1h"\nexec = '${exec}'` })
    const first = city.start("worker")
    const pid = await eventually(() => /^\d+/.exec(readFileSync(join(city.path, "pid"), "utf8"))![0])
    first.child.kill("SIGKILL")
    city.start("worker")
    await city.ok("events", "--watch", "--type", "order.completed", "--after", "0")
    expect(await city.json("order", "history")).toMatchObject({ entries: [{ outcome: "completed" }] })
    expect(existsSync(`/proc/${pid}/stat`) ? readFileSync(`/proc/${pid}/stat`, "utf8") : ") Z").toContain(") Z")
  })
})
