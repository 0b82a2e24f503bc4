import { existsSync, readFileSync, rmSync } from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as ManagedRuntime from "effect/ManagedRuntime"
import { describe, expect, it, onTestFinished, vi } from "vitest"
import { engineLayer } from "../../src/adapters/layer.ts"
import { SkippingClock } from "../../src/base/clock.ts"
import { readCity } from "../../src/city/config/city.ts"
import { Orders, ordersLayer } from "../../src/city/orders/service.ts"
import { createBead } from "../../src/engine/beads/create.ts"
import { updateBead } from "../../src/engine/beads/update.ts"
import { commit, Ledger } from "../../src/engine/ledger.ts"
import { Store } from "../../src/engine/store.ts"
import { type Files, makeCity } from "../support/city.ts"
import { eventually } from "../support/engine.ts"
import { STORES } from "../support/stores.ts"

const MINUTE = 60_000
const order = (keys: string): string => `[order]\n${keys}\n`
const HOURLY = order('trigger = "cooldown"\ninterval = "1h"\nexec = "true"')
const V2 = 'requires = { formula_compiler = ">=2.0.0" }'

const setUp = (address: string, files: Files, start = "2031-05-05T08:01Z") => {
  const [city, clock, warnings] = [makeCity(files), new SkippingClock(Date.parse(start)), [] as Array<string>]
  const open = async (working: boolean) => {
    const layer = Layer.provideMerge(ordersLayer(readCity(city.path)), engineLayer({ store: address, clock }))
    const options = { graceMs: 0, leaseMs: 1e12, logger: { warn: (text: string) => void warnings.push(text) } }
    const worker = Layer.scopedDiscard(
      Effect.flatMap(Orders, (orders) => (working ? orders.work(options) : Effect.void)),
    )
    const runtime = ManagedRuntime.make(Layer.provideMerge(worker, layer))
    onTestFinished(() => runtime.dispose())
    const [orders, store] = await runtime.runPromise(Effect.zip(Orders, Store))
    const history = (name?: string) => runtime.runPromise(orders.history({ name }))
    return {
      store,
      orders,
      history,
      stop: runtime.dispose,
      run: runtime.runPromise,
      /** Waits until an order's firings have had these outcomes, oldest first. */
      reached: (name: string, ...outcomes: Array<string>) =>
        eventually(async () => {
          const firings = (await history(name)).toReversed()
          expect(firings.map(({ outcome }) => outcome)).toEqual(outcomes)
          return firings
        }),
      create: (id: string) => runtime.runPromise(commit((draft) => createBead(draft, { id, title: id }))),
      close: (id: string) =>
        runtime.runPromise(
          commit((draft) => updateBead(draft, id, { status: "closed", setMetadata: { "gc.outcome": "pass" } })),
        ),
    }
  }
  const lines = (file: string): Array<string> =>
    existsSync(join(city.path, file)) ? readFileSync(join(city.path, file), "utf8").trim().split("\n") : []
  return { city, clock, warnings, lines, worker: () => open(true), client: () => open(false) }
}

describe.each(STORES)("orders on $name", ({ fresh }) => {
  it("fires a good schedule once with two workers, names the line of a bad one, and picks up its repair", async () => {
    const cron = (schedule: string): string =>
      order(`trigger = "cron"\nschedule = "${schedule}"\ntz = "UTC"\nexec = "echo $GC_SCHEDULED_AT"`)
    const files = { "orders/good.toml": cron("*/10 8-17 * * 1-5"), "orders/bad.toml": cron("61 * * * *") }
    const { city, clock, warnings, worker, client } = setUp(await fresh(), files)
    const [{ reached }] = [await worker(), await worker()]
    expect(warnings[0]).toMatch(/bad\.toml:3: order\.schedule "61 \* \* \* \*" is not a cron expression/)
    clock.skip(10 * MINUTE)
    expect(await reached("good", "completed")).toMatchObject([{ stdout: "2031-05-05T08:10:00.000Z\n" }])

    city.write({ "orders/bad.toml": order('trigger = "cooldown"\ninterval = "1h"\nexec = "true"') })
    await reached("bad", "completed")
    const { run, orders } = await client()
    expect(await run(orders.check)).toMatchObject([
      { reason: expect.stringMatching(/^cooldown: .* remaining/) },
      { due: false },
    ])
    await reached("good", "completed")
  })

  it.each([
    ["workflow", `${V2}\n[[steps]]\nid = "a"\ntitle = "A"`],
    ["wisp", 'phase = "vapor"\n[[steps]]\nid = "a"\ntitle = "A"'],
  ])("starts no second %s while the first is open, and leaves no backlog", async (_, body) => {
    const { clock, worker } = setUp(await fresh(), {
      "agents/crew/agent.toml": "max_active_sessions = 3",
      "formulas/job.toml": `formula = "job"\n${body}`,
      "orders/slow.toml": order('trigger = "cooldown"\ninterval = "1m"\nformula = "job"\npool = "crew"'),
      "orders/quick.toml": order('trigger = "cooldown"\ninterval = "1m"\nexec = "true"'),
    })
    const { reached, store, close } = await worker()
    await reached("slow", "completed")
    for (let minutes = 1; minutes <= 5; minutes++) {
      await reached("quick", ...Array<string>(minutes).fill("completed"))
      clock.skip(MINUTE)
    }
    const [first] = await reached("slow", "completed")
    const ready = await store.scan({ phases: ["ready"], routes: ["crew"], order: "oldest" })
    expect(ready.map(({ runId }) => runId)).toEqual([first!.work])
    await close(ready[0]!.id)
    clock.skip(MINUTE / 2)
    await reached("slow", "completed", "completed")
  })

  it("answers each event once across a restart, and none of its own bookkeeping", async () => {
    const { lines, worker, client } = setUp(await fresh(), {
      "orders/greet.toml": order('trigger = "event"\non = "bead.created"\nexec = "echo $GC_EVENT_SUBJECT >> seen"'),
    })
    const user = await client()
    await user.create("tc-before")
    const first = await worker()
    await user.create("tc-1")
    await user.reached("greet", "completed")
    await first.stop()
    for (const id of ["tc-2", "tc-3", "tc-4"]) await user.create(id)
    await Promise.all([worker(), worker()])
    await user.create("tc-5")
    await user.reached("greet", ...Array<string>(5).fill("completed"))
    expect(lines("seen")).toEqual(["tc-1", "tc-2", "tc-3", "tc-4", "tc-5"])
    expect(await user.run(user.orders.check)).toMatchObject([{ due: false, reason: "event: no matching events" }])
  })

  it("gives a formula its event, and does not answer what that formula does", async () => {
    const { worker } = setUp(await fresh(), {
      "formulas/look.toml": `formula = "look"\n${V2}\n[[steps]]\nid = "a"\ntitle = "Look at {{event_subject}}"\ndescription = "{{event}}"`,
      "orders/look.toml": order('trigger = "event"\non = "bead.created"\nformula = "look"'),
    })
    const { create, close, reached, store, run, orders } = await worker()
    await create("tc-1")
    await create("tc-2")
    for (const count of [1, 2]) {
      const firings = await reached("look", ...Array<string>(count).fill("completed"))
      const step = (await store.beadsOfRuns([firings.at(-1)!.work!])).find(({ id, runId }) => id !== runId)!
      expect(step.title).toBe(`Look at tc-${count}`)
      expect(JSON.parse(step.description)).toMatchObject({ payload: { bead: { title: `tc-${count}` } } })
      await close(step.id)
    }
    expect(await run(orders.check)).toMatchObject([{ reason: "event: no matching events" }])
  })

  it("writes nothing while a condition is false, and fires once when it holds", async () => {
    const { city, clock, lines, worker } = setUp(await fresh(), {
      "orders/deploy.toml": order('trigger = "condition"\ncheck = "echo x >> checks; test -f flag"\nexec = "rm flag"'),
    })
    const [{ store, reached }] = [await worker(), await worker()]
    const checked = (more: number): Promise<void> => {
      const wanted = lines("checks").length + more
      return eventually(() => (clock.skip(30_000), expect(lines("checks").length).toBeGreaterThanOrEqual(wanted)))
    }
    const records = () => store.scan({ phases: ["own"], routes: ["gc:schedule"], order: "oldest" })
    const before = await records()
    await checked(4)
    expect([await store.lastSeq(), await records()]).toEqual([0, before])
    city.write({ flag: "" })
    await eventually(() => (clock.skip(30_000), expect(existsSync(join(city.path, "flag"))).toBe(false)))
    await checked(4)
    await reached("deploy", "completed")
  })

  it("reports a failure with a bounded tail, and keeps secrets out of all that it stores", async () => {
    vi.stubEnv("AMBIENT_TOKEN", "canary-ambient")
    onTestFinished(() => void vi.unstubAllEnvs())
    const exec = "exec = 'seq 100000; echo \"[$AMBIENT_TOKEN] $API_KEY\" | tee given; echo no $API_KEY >&2; exit 1'"
    const { lines, worker } = setUp(await fresh(), {
      "orders/leak.toml": order(`trigger = "cooldown"\ninterval = "1h"\n${exec}\nenv = { API_KEY = "canary-given" }`),
      "orders/alert.toml": order('trigger = "event"\non = "order.failed"\nexec = "echo $GC_EVENT_SUBJECT; exit 2"'),
    })
    const { reached, store } = await worker()
    const [firing] = await reached("leak", "failed")
    expect(lines("given")).toEqual(["[] canary-given"])
    expect(firing).toMatchObject({ exitCode: 1, error: "exited with 1: no [redacted]" })
    expect(await reached("alert", "failed")).toMatchObject([{ stdout: "leak\n" }])
    const events = await store.events({ after: 0, limit: 1000 })
    const [fired, failed] = events.filter(({ subject }) => subject === "leak")
    expect([fired!.type, failed!.type]).toEqual(["order.fired", "order.failed"])
    expect(failed!.payload!["output"]).toMatch(/100000\n\[\] \[redacted\]\nno \[redacted\]\n$/)
    expect(failed!.extras).toEqual({ message: "exited with 1: no [redacted]" })
    expect(JSON.stringify(failed).length).toBeLessThan(4000)
    const beads = await store.scan({ order: "oldest" })
    const own = await store.scan({ phases: ["own"], order: "oldest" })
    expect(JSON.stringify([events, beads, own, await store.runs([firing!.id])])).not.toContain("canary")
  })
})

describe("an event order", () => {
  const onCreated = (exec: string, more = ""): string =>
    order(`trigger = "event"\non = "bead.created"\nexec = '${exec}'\n${more}`)

  it("does not answer what it led to through another", async () => {
    const onClosed = order('trigger = "event"\non = "bead.closed"\nformula = "one"')
    const { worker } = setUp(":memory:", {
      "formulas/one.toml": `formula = "one"\n${V2}\n[[steps]]\nid = "a"\ntitle = "A"\nexec = { command = "true" }`,
      "orders/a.toml": onClosed,
      "orders/b.toml": onClosed,
    })
    const { create, close, reached, run, orders } = await worker()
    await create("tc-1")
    await close("tc-1")
    await eventually(async () => {
      for (const name of ["a", "b"]) await reached(name, "completed", "completed", "completed")
      expect((await run(orders.check)).map(({ reason }) => reason)).toEqual(Array(2).fill("event: no matching events"))
    })
  })

  it("passes the chain to its command, and skips what that chain writes", async () => {
    const { worker } = setUp(":memory:", { "orders/b.toml": onCreated("echo $GC_EVENT_SUBJECT $BEADS_ACTOR") })
    const { run, reached } = await worker()
    const { committer } = await run(Ledger)
    await committer.submit("order:a after order:b", (draft) => createBead(draft, { id: "tc-1", title: "x" }))
    await committer.submit("order:a", (draft) => createBead(draft, { id: "tc-2", title: "x" }))
    expect(await reached("b", "completed")).toMatchObject([{ stdout: "tc-2 order:b after order:a\n" }])
  })

  it("overlaps ten firings at most, and answers the rest later", async () => {
    const flood = onCreated("until test -e go; do sleep 0.1; done", "no_work_gate = true")
    const { city, worker } = setUp(":memory:", { "orders/flood.toml": flood })
    const { create, reached, run, orders } = await worker()
    for (let count = 0; count < 13; count++) await create(`tc-${count}`)
    await reached("flood", ...Array<string>(10).fill("running"))
    expect(await run(orders.check)).toMatchObject([{ reason: expect.stringContaining("waiting for open work") }])
    city.write({ go: "" })
    await reached("flood", ...Array<string>(13).fill("completed"))
  })

  it.each([
    ["is gone for a day", 1, undefined, ["tc-1", "tc-2"]],
    ["is gone for a month", 30, undefined, ["tc-2"]],
    ["is turned off", 1, onCreated("true", "enabled = false"), ["tc-2"]],
  ])("whose file %s", async (_, days, meanwhile, answered) => {
    const file = { "orders/x.toml": onCreated("echo $GC_EVENT_SUBJECT >> seen") }
    const { city, clock, lines, worker } = setUp(":memory:", file)
    const { create, reached } = await worker()
    rmSync(join(city.path, "orders/x.toml"))
    city.write({ ...(meanwhile && { "orders/x.toml": meanwhile }), "orders/away.toml": HOURLY })
    await reached("away", "completed")
    await create("tc-1")
    clock.skip(days * 1440 * MINUTE)
    city.write({ ...file, "orders/back.toml": HOURLY })
    await reached("back", "completed")
    await create("tc-2")
    await eventually(() => expect(lines("seen")).toEqual(answered))
  })

  it("warns of events that were deleted before it read them", async () => {
    const { clock, warnings, worker, client } = setUp(await STORES[0]!.fresh(), { "orders/x.toml": onCreated("true") })
    await (await worker()).stop()
    const { create, store, reached } = await client()
    await create("tc-1")
    clock.skip(10 * MINUTE)
    await create("tc-2")
    await store.pruneEvents(clock.now() - MINUTE)
    await worker()
    await reached("x", "completed")
    expect(warnings).toEqual([expect.stringContaining("Order x: retention deleted events 1 to 1")])
  })
})

it("has a city's worker clear old read mail without an order", async () => {
  const { clock, worker } = setUp(":memory:", {})
  const { run, store } = await worker()
  const mail = { title: "Hello", type: "message", assignee: "human" }
  await run(commit((draft) => createBead(draft, { ...mail, id: "tc-read", labels: ["read"] })))
  await run(commit((draft) => createBead(draft, { ...mail, id: "tc-unread" })))
  clock.skip(61 * MINUTE)
  await eventually(async () => {
    const open = await store.scan({ statuses: ["open"], types: ["message"], order: "oldest" })
    expect(open.map(({ id }) => id)).toEqual(["tc-unread"])
  })
})

describe("an order", () => {
  it("is held until its formula is there", async () => {
    const { city, clock, worker } = setUp(":memory:", {
      "orders/x.toml": order('trigger = "cooldown"\ninterval = "1000h"\nformula = "late"'),
    })
    const { history, reached } = await worker()
    city.write({ "formulas/late.toml": 'formula = "late"\n[[steps]]\nid = "a"\ntitle = "A"' })
    await eventually(async () => (clock.skip(30_000), expect(await history("x")).toHaveLength(1)))
    await reached("x", "completed")
  })

  it.each([
    ["X_PASS", "hunter33", "[redacted]"],
    ["X_PWD", "hunter33", "[redacted]"],
    ["X_DSN", "host=db password=hunter33", "host=db password=[redacted]"],
    ["X_URL", "postgresql+psycopg://me:hunter33@db/x", "postgresql+psycopg://me:[redacted]@db/x"],
    ["X_BYPASS", "https://db:8080/a@b", undefined],
  ])("treats %s=%s as its name and value call for", async (name, value, hidden) => {
    vi.stubEnv(name, value)
    onTestFinished(() => void vi.unstubAllEnvs())
    const { worker } = setUp(":memory:", {
      "orders/x.toml": HOURLY.replace('"true"', `'echo "[$${name}] ${value} $PWD"'`),
    })
    const [firing] = await (await worker()).reached("x", "completed")
    expect(firing!.stdout).toContain(hidden ? `[] ${hidden} /` : `[${value}] ${value} /`)
  })

  it("inherits the variable that holds the store's URL, and shows no password", async () => {
    vi.stubEnv("OUR_DB", "postgres://me:hunter33@db/x")
    onTestFinished(() => void vi.unstubAllEnvs())
    const files = {
      "city.toml": '[storage]\nurl = "${OUR_DB}"',
      "orders/x.toml": HOURLY.replace("true", "echo $OUR_DB"),
    }
    const { reached } = await setUp(":memory:", files).worker()
    expect(await reached("x", "completed")).toMatchObject([{ stdout: "postgres://me:[redacted]@db/x\n" }])
  })

  it("has its whole process tree ended at the city's max_timeout", async () => {
    const { city, worker } = setUp(":memory:", {
      "city.toml": '[orders]\nmax_timeout = "300ms"',
      "orders/hang.toml": order(
        "trigger = 'cooldown'\ninterval = '1h'\nexec = 'setsid sleep 600 & echo $! > pid; wait'",
      ),
    })
    expect(await (await worker()).reached("hang", "failed")).toMatchObject([{ error: "timed out after 300ms" }])
    const stat = `/proc/${readFileSync(join(city.path, "pid"), "utf8").trim()}/stat`
    expect(existsSync(stat) ? readFileSync(stat, "utf8") : ") Z").toContain(") Z")
  })

  it("stops firing once its file is gone", async () => {
    const { city, clock, worker } = setUp(":memory:", { "orders/old.toml": HOURLY })
    const { reached } = await worker()
    await reached("old", "completed")
    rmSync(join(city.path, "orders"), { recursive: true })
    city.write({ "orders/new.toml": HOURLY })
    await reached("new", "completed")
    clock.skip(90 * MINUTE)
    await reached("new", "completed", "completed")
    await reached("old", "completed")
  })

  it("loses old history to a sweep, but for its last ten firings", async () => {
    const { clock, client } = setUp(":memory:", { "orders/x.toml": order('trigger = "manual"\nexec = "true"') })
    const { run, orders, history } = await client()
    const x = (await run(orders.catalog)).orders.get("x")!
    for (let count = 0; count < 13; count++) await run(orders.run(x, { vars: {}, force: false }))
    const request = { orders: [], staleMs: MINUTE, includeWork: false, dryRun: false, mostDeleted: 3 }
    const before = await history()
    expect(await run(orders.sweep(request))).toEqual({ canceled: 0, deleted: 0 })
    clock.skip(8 * 1440 * MINUTE)
    await expect(run(orders.sweep({ ...request, mostDeleted: 2 }))).rejects.toThrow("--confirm")
    expect(await run(orders.sweep(request))).toEqual({ canceled: 0, deleted: 3 })
    expect(await history()).toEqual(before.slice(0, 10))
  })
})
