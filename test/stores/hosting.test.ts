// The engine as a guest in an application's process and database.
import pg from "pg"
import { describe, expect, it, onTestFinished } from "vitest"
import { connect } from "../../src/adapters/sqlite/driver.ts"
import { workflow } from "../../src/index.ts"
import { eventually } from "../support/engine.ts"
import { SERVERS, sql, STORES } from "../support/stores.ts"
import { connectTo, engineOn } from "./application.ts"
import { runProgram } from "./program.ts"
import { withoutSweeps } from "./time.ts"

const flow = workflow<number>("flow")
  .step(
    "a",
    { retry: { maxAttempts: 2, backoff: 20 } },
    ({ input, attempt }) => (attempt === 1 ? JSON.parse("{") : input) as number,
  )
  .step("b", { needs: ["a"] }, ({ outputs }) => outputs.a + 1)

const DRIVERS = { SQLite: ["better-sqlite3"], PostgreSQL: ["graphile-worker", "pg"], MySQL: ["mysql2"] }

it.each(STORES)(
  "loads only $name's driver, handles no signal, says nothing and lets its process end",
  async ({ name, fresh }) => {
    const { code, stdout, stderr } = await runProgram(
      `import { createRequire } from "node:module"
    const drivers = () => {
      const files = Object.keys(createRequire(process.cwd() + "/").cache)
      const pattern = /node_modules.(better-sqlite3|graphile-worker|mysql2|pg(?!-))/
      return [...new Set(files.flatMap((file) => pattern.exec(file)?.[1] ?? []))].sort()
    }
    const handled = () => process.eventNames().filter((event) => /^(SIG|uncaught|unhandled)/.test(String(event)))
    const [before, signals] = [drivers(), handled()]
    const flow = workflow("flow").step("a", {}, () => 1)
    const engine = await openEngine({ store: args[0], workflows: [flow] })
    await engine.work()
    await (await engine.start(flow)).result()
    console.log(JSON.stringify([before, drivers(), handled().filter((event) => !signals.includes(event))]))
    await engine.close()`,
      await fresh(),
    )
    expect([code, stderr, JSON.parse(stdout)]).toEqual([0, "", [[], DRIVERS[name], []]])
  },
)

it("works on an application's better-sqlite3 database, and leaves it open", async () => {
  const database = connect(await STORES[0]!.fresh()).defaultSafeIntegers()
  onTestFinished(() => void database.close())
  const engine = await engineOn(database, flow)
  await engine.work()
  expect(await (await engine.start(flow, 1)).result()).toEqual({ a: 1, b: 2 })
  await engine.close()
  expect(database.prepare("SELECT count(*) FROM gc_runs").pluck().get()).toBe(1n)
})

it.each(SERVERS.filter(({ name }) => name === "MySQL"))(
  "works on MySQL with only the documented privileges",
  async ({ fresh }) => {
    const store = new URL(await fresh())
    const database = store.pathname.slice(1)
    for (const [username, more] of [
      [`${database}_owner`, ", CREATE, INDEX"],
      [`${database}_app`, ""],
    ]) {
      await sql(store.href, `CREATE USER ${username}@'127.0.0.1' IDENTIFIED BY '${store.password}'`)
      await sql(store.href, `GRANT SELECT, INSERT, UPDATE, DELETE${more} ON ${database}.* TO ${username}@'127.0.0.1'`)
      const engine = await engineOn(Object.assign(new URL(store), { username }).href, flow)
      await engine.work()
      expect([await (await engine.start(flow, 1)).result(), engine.warnings]).toEqual([{ a: 1, b: 2 }, []])
    }
  },
)

describe.each(SERVERS.filter(({ name }) => name === "PostgreSQL"))("on PostgreSQL", ({ fresh }) => {
  const wrapping = { getTypeParser: () => (text: string) => ({ text }) } as pg.CustomTypesConfig

  it.each<[string, pg.PoolConfig]>([
    ["an ordinary pool", {}],
    ["a pool of one connection", { max: 1 }],
    ["a pool with its own parsers", { types: wrapping }],
    ["a pool whose transactions are serializable", { options: "-c default_transaction_isolation=serializable" }],
  ])("works on %s, and leaves it as it was", async (_, config) => {
    withoutSweeps()
    const pool = new pg.Pool({ connectionString: await fresh(), ...config })
    onTestFinished(() => pool.end())
    const ask = async () => (await pool.query("SELECT 1::bigint AS n, current_setting('search_path') AS path")).rows
    const before = await ask()
    const [engine, other] = await Promise.all([engineOn(pool, flow), engineOn(pool, flow)])
    await Promise.all([engine.work({ concurrency: 2 }), other.work({ concurrency: 2 })])
    const client = await pool.connect()
    await client.query("BEGIN")
    const runs = [await engine.start(flow, 0, { transaction: client, key: "k" })]
    await client.query("COMMIT").finally(() => client.release())
    runs.push(...(await Promise.all([1, 2, 3, 4, 5, 6].map((n) => engine.start(flow, n)))))
    expect(await Promise.all(runs.map(async (run) => (await run.result()).b))).toEqual([1, 2, 3, 4, 5, 6, 7])
    await Promise.all([engine.close(), other.close()])
    // A fetch that cannot be serialized is told of, and tried again.
    const warnings = engine.warnings.filter((warning) => !warning.includes("could not serialize"))
    expect([await ask(), pool.listenerCount("error"), warnings]).toEqual([before, 0, []])
  })

  it("keeps to two schemas, and shows its jobs in graphile-worker's view", async () => {
    const store = await fresh()
    const engine = await engineOn(store, flow)
    const run = await engine.start(flow, 1)
    const schemas = `SELECT nspname FROM pg_namespace WHERE nspname !~ '^(pg_|information_schema)' AND oid IN
      (SELECT relnamespace FROM pg_class UNION SELECT pronamespace FROM pg_proc UNION SELECT typnamespace FROM pg_type)`
    expect(await sql(store, `${schemas} ORDER BY 1`)).toEqual(["gascity", "gascity_queue"])
    const jobs = () => sql(store, "SELECT task_identifier || ' ' || key FROM gascity_queue.jobs")
    expect(await jobs()).toEqual([expect.stringContaining(`handler:flow ${run.id}.`)])
    await engine.work()
    await run.result()
    await eventually(async () => expect(await jobs()).toEqual([]))
  })

  it("works for a role that has only the documented grants", async () => {
    const store = await fresh()
    await engineOn(store)
    const role = `${new URL(store).pathname.slice(1)}_app`
    await (
      await connectTo(store)
    ).run(`CREATE ROLE ${role} LOGIN PASSWORD '${new URL(store).password}';
      GRANT USAGE ON SCHEMA gascity, gascity_queue TO ${role};
      GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA gascity, gascity_queue TO ${role}`)
    const engine = await engineOn(Object.assign(new URL(store), { username: role }).href, flow)
    const run = await engine.start(flow, 1)
    await engine.work()
    expect(await run.result()).toEqual({ a: 1, b: 2 })
  })
})
