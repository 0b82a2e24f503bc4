import { readFileSync, readdirSync } from "node:fs"
import { basename, join } from "node:path"
import { parse } from "smol-toml"
import { describe, expect, it } from "vitest"
import { checkCity } from "../../src/city/config/check/city.ts"
import { readCity } from "../../src/city/config/city.ts"
import { corePackPath } from "../../src/city/config/packs.ts"
import { filesUnder } from "../../src/city/lint/find.ts"
import { lintPack } from "../../src/city/lint/pack.ts"
import { housekeepingNote, readCatalog } from "../../src/city/orders/catalog.ts"
import { makeCity } from "../support/city.ts"
import { NO_SHARED, hasShared, sharedPath } from "../support/shared.ts"

const CITIES = sharedPath("conformance/cities")
const CORE = { "pack.toml": '[imports.core]\nsource = "builtin:core"' }
const override = (name: string, more = ""): string => `[[orders.overrides]]\nname = "${name}"\ninterval = "1s"\n${more}`

const interfaces = (pack: string): Record<string, unknown> =>
  Object.fromEntries(
    filesUnder(join(pack, "formulas")).map((file) => [
      basename(file),
      JSON.parse(
        JSON.stringify(parse(readFileSync(file, "utf8")), (key, value: unknown) =>
          key === "title" || key === "description" ? undefined : value,
        ),
      ),
    ]),
  )

describe("the core pack's formulas", () => {
  it("pass strict lint", () => expect(lintPack(corePackPath(), { strict: true }).diagnostics).toEqual([]))

  it("differ from Gas City's only in their words", (context) => {
    context.skip(!hasShared, NO_SHARED)
    expect(interfaces(corePackPath())).toEqual(interfaces(join(CITIES, "core")))
  })

  it.for(["gastown/packs/gastown", "gc-toolkit"])("can be extended by %s", async (pack, context) => {
    context.skip(!hasShared, NO_SHARED)
    const file = "formulas/mol-polecat-work.toml"
    const city = makeCity({ ...CORE, [file]: readFileSync(join(CITIES, pack, file), "utf8") })
    const shown = await city.ok("formula", "show", "mol-polecat-work")
    expect(shown).toMatch(/load-context.*workspace-setup.*preflight-tests.*implement.*self-review.*submit-and-exit/s)
  })

  it("clear the worktree away after a step of mol-scoped-work fails", async () => {
    const city = makeCity({ ...CORE, "agents/worker/agent.toml": "" })
    await city.ok("sling", "worker", "Fix it", "--on", "mol-scoped-work")
    const worker = city.with({ env: { GC_AGENT: "worker", GC_SESSION_NAME: "w", GC_SESSION_ID: "1" } })
    const claim = async (): Promise<string> => (await worker.json<{ bead_id: string }>("hook", "--claim")).bead_id
    for (const result of ["pass", "fail"]) {
      const metadata = ["--set-metadata", `gc.outcome=${result}`, "--set-metadata", "gc.failure_class=hard"]
      await worker.ok(
        "bd",
        "update",
        await claim(),
        ...metadata.slice(0, result === "pass" ? 2 : 4),
        "--status",
        "closed",
      )
    }
    const shown = await city.ok("bd", "show", await claim())
    expect(shown).toMatch(/git worktree remove/)
    expect(shown).not.toContain("{{")
  })
})

describe("Gas City's housekeeping", () => {
  it("has a note for every order of its core pack", (context) => {
    context.skip(!hasShared, NO_SHARED)
    const catalog = readCatalog(readCity(makeCity().path))
    const names = readdirSync(join(CITIES, "core/orders")).map((file) => basename(file, ".toml"))
    expect(names.filter((name) => !housekeepingNote(catalog, name))).toEqual([])
  })

  it("can be skipped or overridden in silence, and never fires", async () => {
    const overrides = override("gate-sweep", "enabled = true\n") + override("dolt-health", 'rig = "*"\n')
    const city = makeCity({ "city.toml": `[orders]\nskip = ["reaper", "mol-dog-jsonl"]\n${overrides}` })
    expect(checkCity(city.path).diagnostics).toEqual([])
    expect(readCatalog(readCity(city.path)).orders.size).toBe(0)
    for (const said of await Promise.all([city.ok("order", "show", "reaper"), city.ok("order", "run", "gate-sweep")]))
      expect(said).toContain("never fires here")
  })

  it("gives way to a city's own order of the same name", () => {
    const own = '[order]\nexec = "true"\ntrigger = "cooldown"\ninterval = "1h"'
    const catalog = readCatalog(readCity(makeCity({ "city.toml": override("reaper"), "orders/reaper.toml": own }).path))
    expect(catalog.orders.get("reaper")?.written.interval).toBe("1s")
    expect(housekeepingNote(catalog, "reaper")).toBeUndefined()
  })

  it.each([
    '[[patches.agent]]\nname = "control-dispatcher"\nsuspended = true',
    '[[patches.agent]]\nname = "bd.dog"\nmax_active_sessions = 0',
    '[[rigs]]\nname = "a"\n[[rigs.patches]]\nagent = "core.control-dispatcher"',
    '[[named_session]]\ntemplate = "dog"',
    '[[patches.named_session]]\ntemplate = "control-dispatcher"\nmode = "always"',
  ])("has agents that a valid city may name: %j", (text) => {
    const { diagnostics } = checkCity(makeCity({ "city.toml": text }).path)
    expect(diagnostics.filter(({ severity }) => severity === "error")).toEqual([])
    expect(diagnostics.map(({ message }) => message)).toContainEqual(
      expect.stringContaining("has no effect: gc has no"),
    )
  })
})

it("refuses an override for no order, but a worker only warns", async () => {
  const city = makeCity({ "city.toml": override("reapr") })
  const message = 'the override for "reapr" matches no order. Did you mean "reaper"?'
  const worker = city.start("worker")
  for (const outcome of await Promise.all([city.gc("order", "list"), city.gc("config", "show", "--validate")]))
    expect(outcome).toMatchObject({ code: 1, stderr: expect.stringContaining(`city.toml:2: ${message}`) })
  await Promise.all([worker.printed(`warning: ${message}`), worker.printed("is serving")])
})
