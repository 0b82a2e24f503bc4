import { chmodSync, mkdirSync, readFileSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { sha256 } from "../../src/base/ids.ts"
import { makeCity, type Sandbox } from "../support/city.ts"
import { breaches } from "../support/contract.ts"
import { eventually } from "../support/engine.ts"
import { commitFile, makeRepository } from "../support/git.ts"
import { session, step, workflow } from "../support/ledger.ts"
import { hasShared } from "../support/shared.ts"
import { sql } from "../support/stores.ts"
import { startCity } from "../support/supervisor.ts"
import { isRunning } from "../support/workers.ts"

interface Result {
  readonly name: string
  readonly status: string
  readonly message: string
  readonly details?: ReadonlyArray<string>
  readonly fix_hint?: string
  readonly fixed?: boolean
}

const CITY = '[workspace]\nname = "test-city"\n[session]\nprovider = "subprocess"\n'
const AGENT = { "agents/worker/agent.toml": 'start_command = "sleep 600"\n' }
const order = (schedule: string): string => `[order]\ntrigger = "cron"\nschedule = "${schedule}"\nexec = "true"\n`
const formula = (needs: string): string =>
  `formula = "ship"\n[[steps]]\nid = "a"\ntitle = "A"\n[[steps]]\nid = "b"\ntitle = "B"\nneeds = ["${needs}"]\n`

const examine = async (city: Sandbox, ...flags: ReadonlyArray<string>) => {
  const { code, stdout } = await city.gc("doctor", "--json", ...flags)
  const report = JSON.parse(stdout) as { results: Array<Result> }
  if (hasShared) expect(breaches("doctor", report)).toEqual([])
  const unwell = report.results.filter(({ status }) => status !== "ok")
  for (const { fix_hint } of unwell) expect(fix_hint).toBeTruthy()
  expect(code).toBe(unwell.some(({ status }) => status === "error") ? 1 : 0)
  const named = (name: string): Result => report.results.find((result) => result.name === name)!
  return {
    findings: Object.fromEntries(unwell.map(({ name, status }) => [name, status])),
    named,
    said: (name: string): string => [named(name).message, ...(named(name).details ?? [])].join("\n"),
  }
}

const create = async (city: Sandbox, ...flags: ReadonlyArray<string>): Promise<string> =>
  (await city.json<{ id: string }>("bd", "create", "Work", ...flags)).id

const storeOf = (city: Sandbox): string => join(city.path, ".gc", "store", "gc.db")

/** `-shm` is SQLite's shared memory, in which every reader of a live log marks its place. */
const bytesUnder = (...directories: ReadonlyArray<string>): Array<string> =>
  directories
    .flatMap((directory) => readdirSync(directory, { recursive: true }).map((name) => join(directory, String(name))))
    .map((file) => {
      const stat = statSync(file)
      return stat.isFile() && !file.endsWith("-shm")
        ? `${file} ${stat.mode} ${sha256(readFileSync(file, "hex"))}`
        : file
    })
    .toSorted()

describe("gc doctor", () => {
  it("finds each fault in a city's files, and none once its advice is followed", async () => {
    const city = makeCity({
      "city.toml": `${CITY}[daemon]\npatrol_intervl = "5s"\n[providers.absent]\ncommand = "no-such-program"\n[[rigs]]\nname = "shop"\n`,
      ".gc/site.toml": '[[rig]]\nname = "shop"\npath = "shop"\n',
      ".beads/issues.jsonl": '{"id":"tc-old","title":"Old","status":"open"}\n',
      "agents/worker/agent.toml": 'provider = "absent"\n',
      "formulas/ship.toml": formula("z"),
      "orders/tick.toml": order("often"),
    })
    const before = await examine(city)
    expect(before.findings).toEqual({
      "city-config": "error",
      rigs: "error",
      formulas: "warning",
      orders: "error",
      programs: "error",
      "beads-import": "warning",
    })
    expect(before.said("city-config")).toMatch(/city\.toml:6: .*patrol_interval/)
    expect(before.said("formulas")).toMatch(/ship\.toml:\d+: ship cannot start: .*"z"/)
    expect(before.said("beads-import")).toContain("gc bd import")
    city.write({ ...AGENT, "city.toml": `${CITY}[[rigs]]\nname = "shop"\n`, "shop/README": "" })
    city.write({ "formulas/ship.toml": formula("a"), "orders/tick.toml": order("* * * * *") })
    await city.ok("bd", "import")
    expect((await examine(city)).findings).toEqual({})
  })

  it("reports a config that cannot be parsed, and says which checks that keeps from running", async () => {
    const city = makeCity({ "city.toml": "[workspace\n" })
    const [{ findings }, text, typo] = await Promise.all([
      examine(city),
      city.gc("doctor"),
      city.gc("doctor", "--check=order"),
    ])
    expect(findings).toMatchObject({ "city-config": "error", orders: "unknown", "stranded-work": "unknown" })
    expect(text.stdout).toMatch(/✗ city-config: .*city\.toml:1: [^]*→ Edit/)
    expect(typo).toMatchObject({ code: 1, stderr: expect.stringContaining('Did you mean "orders"?') })
  })

  it("agrees with the runtime on which cron schedules can fire", async () => {
    const city = makeCity({
      "orders/office.toml": order("*/10 8-17 * * 1-5"),
      "orders/never.toml": order("61 * * * *"),
    })
    const [doctor, list, never] = await Promise.all([
      examine(city, "--check", "orders"),
      city.json<{ orders: Array<{ name: string }> }>("order", "list"),
      city.gc("order", "run", "never"),
    ])
    expect(list.orders.map(({ name }) => name)).toEqual(["office"])
    expect(doctor.said("orders")).toMatch(/^\S+never\.toml:3: [^\n]+$/)
    expect(never.stderr).toContain(doctor.said("orders"))
  })

  it("installs a missing pack, runs that pack's checks and fixes, and makes the secrets private", async () => {
    const city = makeCity()
    const repository = makeRepository(join(city.path, "remote"))
    commitFile(repository, "pack.toml", '[pack]\nname = "tools"\nschema = 2\n')
    city.write({
      "remote/doctor/ready/run.sh": '#!/bin/sh\n[ -e "$GC_CITY_PATH/ready" ] || { echo "not ready"; exit 2; }\n',
      "remote/doctor/ready/fix.sh": '#!/bin/sh\ntouch "$GC_CITY_PATH/ready"\n',
      "pack.toml": `[pack]\nname = "home"\nschema = 2\n[imports.tools]\nsource = "file://${repository}"\n`,
    })
    for (const name of ["run.sh", "fix.sh"].map((script) => `doctor/ready/${script}`))
      commitFile(repository, name, readFileSync(join(repository, name), "utf8"))
    mkdirSync(`${city.path}-home`)
    writeFileSync(`${city.path}-home/secrets.env`, "KEY=1\n")
    chmodSync(`${city.path}-home/secrets.env`, 0o644)
    const bytes = bytesUnder(city.path, `${city.path}-home`)
    expect((await examine(city)).findings).toEqual({
      imports: "error",
      "city-config": "error",
      "secrets-file": "warning",
    })
    expect(bytesUnder(city.path, `${city.path}-home`)).toEqual(bytes)
    const { findings, named } = await examine(city, "--fix")
    expect(findings).toEqual({})
    expect(["imports", "secrets-file", "tools:ready"].map((name) => named(name).fixed)).toEqual([true, true, true])
  })

  it("hides what secrets.env holds, though its own environment lacks it", async () => {
    const city = makeCity({
      "city.toml": `${CITY}[[doctor.check]]\nname = "own"\nscript = "own.sh"\n`,
      "own.sh": "#!/bin/sh\necho found only-in-the-file\nexit 1\n",
    })
    mkdirSync(`${city.path}-home`)
    writeFileSync(`${city.path}-home/secrets.env`, "SHOP_TOKEN=only-in-the-file\n", { mode: 0o600 })
    expect((await examine(city)).said("local:own")).toContain("found [redacted]")
  })

  it("runs every kind of script, hides secrets in what they say, and ends one that takes too long", async () => {
    const city = makeCity({
      "city.toml": `${CITY}[[doctor.check]]\nname = "own"\nscript = "own.sh"\nfix = "own.sh"\n`,
      "pack.toml": '[pack]\nname = "home"\nschema = 2\n[[doctor]]\nname = "old"\nscript = "../outside.sh"\n',
      "own.sh": '#!/bin/sh\necho "low on $API_TOKEN"; echo more >&2; exit 1\n',
      "doctor/named/doctor.toml": 'run = "other.sh"\n',
      "doctor/named/other.sh": '#!/bin/sh\n[ "$PWD" = "$GC_PACK_DIR" ] && echo "$GC_PACK_NAME"\n',
      "doctor/plain/run.sh": "exit 0\n",
      "doctor/slow/run.sh": "#!/bin/sh\necho $$ > pid; exec sleep 600\n",
    }).with({ env: { API_TOKEN: "hunter2-hunter2" } })
    const [{ findings, named, said }, slow] = await Promise.all([
      examine(city, "--fix", "--check=home:old,home:named,home:plain,local:own"),
      examine(city, "--check=home:slow", "--check-timeout=500ms"),
    ])
    expect(findings).toEqual({ "home:old": "error", "home:plain": "error", "local:own": "warning" })
    expect(named("local:own")).toMatchObject({ message: "low on [redacted]", details: ["more"], fixed: false })
    expect([said("home:named"), said("home:old"), said("home:plain"), slow.said("home:slow")]).toEqual([
      "home",
      expect.stringContaining("leads out of the pack"),
      expect.stringContaining("chmod +x"),
      expect.stringContaining("timed out after 500ms"),
    ])
    expect(isRunning(readFileSync(join(city.path, "pid"), "utf8").trim())).toBe(false)
  })

  it("finds stranded work, and releases only the claims of sessions that it knows have closed", async () => {
    const city = makeCity({ ...AGENT, "city.toml": CITY })
    const { session_id } = await city.json<{ session_id: string }>("session", "new", "worker", "--no-attach")
    await city.ok("session", "close", session_id)
    const claim = async (session: string): Promise<string> => {
      const id = await create(city)
      await city.ok(
        "bd",
        "update",
        id,
        "--status=in_progress",
        "--assignee=x",
        `--set-metadata=gc.session_id=${session}`,
      )
      return id
    }
    const [closed, foreign, lost, aside] = await Promise.all([
      claim(session_id),
      claim("elsewhere"),
      create(city, '--metadata={"gc.routed_to":"gone"}'),
      create(city, "--labels=hold:session-failures"),
    ])
    const before = (await examine(city)).said("stranded-work")
    for (const id of [closed, foreign, lost, aside]) expect(before).toContain(`${id} `)
    const left = (await examine(city, "--fix")).said("stranded-work").split("\n")
    expect(left.map((line) => line.split(" ")[0])).toEqual([foreign, lost, aside])
    await Promise.all(left.map((line) => city.ok(...line.split(": gc ")[1]!.replace("AGENT", "worker").split(" "))))
    expect((await examine(city)).findings).toEqual({})
  })

  it("finds a v1 molecule that a pool's session has left, until another attaches", async () => {
    const old = 'formula = "old"\n[[steps]]\nid = "a"\ntitle = "A"'
    const city = makeCity({ ...AGENT, "city.toml": CITY, "formulas/old.toml": old })
    const member = (name: string) => session(city, "worker", name).with({ env: { GC_TEMPLATE: "worker" } })
    const root = /run ([\w-]+)/.exec(await member("one").ok("formula", "run", "old"))![1]!
    await city.ok("bd", "update", root, `${root}.1`, "--status=open", "--assignee=")
    const said = (await examine(city)).said("stranded-work")
    await member("two").ok(...said.split("run: gc ")[1]!.split(" "))
    expect((await examine(city)).said("stranded-work")).not.toContain("mol attach")
  })

  it("finds steps that wait for a worker, until one runs", async () => {
    const city = makeCity({ "formulas/job.toml": workflow("job", step("a", 'exec = { command = "true" }')) })
    await city.ok("formula", "cook", "job")
    expect((await examine(city)).said("stranded-work")).toMatch(/needs a worker.*gc worker$/)
    city.start("worker")
    await eventually(async () => expect((await examine(city)).findings).toEqual({}))
  })

  it("changes no byte of a city whose supervisor crashed, and finds nothing once it is started again", async () => {
    const { city, kill } = await startCity(makeCity({ ...AGENT, "city.toml": CITY }))
    await city.ok("session", "new", "worker", "--no-attach")
    await eventually(async () => expect((await examine(city)).said("agent-sessions")).toBe("1 running"))
    await kill()
    rmSync(`${city.path}-home/supervisor/control.sock`)
    const bytes = bytesUnder(city.path, `${city.path}-home`)
    expect(bytes.join()).toContain("gc.db-wal")
    expect((await examine(city)).findings).toEqual({ controller: "warning", "agent-sessions": "warning" })
    expect(bytesUnder(city.path, `${city.path}-home`)).toEqual(bytes)
    await city.ok("start")
    expect((await examine(city)).findings).toEqual({})
  })

  it("changes no byte of a store at rest, and finds damage that a restore mends", async () => {
    const city = makeCity()
    const first = await create(city)
    await create(city, `--deps=${first}`)
    await city.ok("storage", "backup", "good.db")
    const bytes = bytesUnder(city.path)
    expect((await examine(city)).findings).toEqual({})
    expect(bytesUnder(city.path)).toEqual(bytes)

    await sql(storeOf(city), `DELETE FROM gc_beads WHERE id = '${first}'`)
    expect((await examine(city, "--check=store-integrity")).said("store-integrity")).toContain(first)
    writeFileSync(storeOf(city), "not a database, by any reading of it".repeat(200))
    expect((await examine(city)).findings).toMatchObject({ "beads-store": "error", "agent-sessions": "unknown" })
    await city.ok("storage", "restore", "good.db", "--force")
    expect((await examine(city, "--check=beads-store,store-integrity")).findings).toEqual({})
  })
})
