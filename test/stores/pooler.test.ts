import { spawn } from "node:child_process"
import { once } from "node:events"
import { existsSync } from "node:fs"
import { type AddressInfo, createServer } from "node:net"
import { delimiter, join } from "node:path"
import { describe, expect, it, onTestFinished } from "vitest"
import { workflow } from "../../src/index.ts"
import { makeDirectory } from "../support/city.ts"
import { eventually, latch } from "../support/engine.ts"
import { SERVERS } from "../support/stores.ts"
import { connectTo, engineOn } from "./application.ts"
import { withoutSweeps } from "./time.ts"

const PGBOUNCER = [...(process.env["PATH"] ?? "").split(delimiter), "/usr/sbin"]
  .map((directory) => join(directory, "pgbouncer"))
  .find((path) => existsSync(path))

/** The store's URL by way of a throw-away PgBouncer. */
const pooled = async (store: string, mode: string): Promise<string> => {
  const probe = createServer().listen(0, "127.0.0.1")
  await once(probe, "listening")
  const { port } = probe.address() as AddressInfo
  await once(probe.close(), "close")
  const server = new URL(store)
  const { path } = makeDirectory({
    users: `"${server.username}" "${server.password}"\n`,
    "pgbouncer.ini": `[databases]\n* = host=${server.hostname} port=${server.port}\n[pgbouncer]\npool_mode = ${mode}
listen_addr = 127.0.0.1\nlisten_port = ${port}\nunix_socket_dir =\nauth_type = scram-sha-256\nauth_file = users
ignore_startup_parameters = options\n`,
  })
  // It refuses to run as root.
  const user = process.getuid?.() === 0 ? ["--user=nobody"] : []
  const child = spawn(PGBOUNCER!, [...user, "pgbouncer.ini"], { cwd: path, stdio: ["ignore", "ignore", "pipe"] })
  onTestFinished(() => void child.kill("SIGKILL"))
  let log = ""
  child.stderr.on("data", (text) => (log += text))
  await eventually(() => expect(log).toContain("process up"))
  return Object.assign(server, { port }).href
}

describe.each(SERVERS.filter(({ name }) => name === "PostgreSQL"))("behind PgBouncer", ({ fresh }) => {
  const NO_POOLER = "pgbouncer is not installed"

  it("migrates, starts and awaits runs in transaction mode, where a worker says what it needs", async ({ skip }) => {
    skip(!PGBOUNCER, NO_POOLER)
    withoutSweeps()
    const finish = latch()
    const flow = workflow("echo").step("a", {}, ({ input }) => finish.opened.then(() => input))
    const store = await fresh()
    const url = await pooled(store, "transaction")
    const [client, app] = [await engineOn(url, flow), await connectTo(url)]
    await app.run("BEGIN")
    const runs = [await client.start(flow, 1, { transaction: app.handle }), await client.start(flow, 2)]
    await app.run("COMMIT")
    const results = Promise.all(runs.map((run) => run.result()))
    await expect(client.work()).rejects.toThrow("needs a PostgreSQL session of its own")
    await (await engineOn(store, flow)).work()
    finish.open()
    expect(await results).toEqual([{ a: 1 }, { a: 2 }])
  })

  it("does everything in session mode", async ({ skip }) => {
    skip(!PGBOUNCER, NO_POOLER)
    withoutSweeps()
    const flow = workflow("one").step("a", {}, () => 1)
    const url = await pooled(await fresh(), "session")
    await (await engineOn(url, flow)).work()
    expect(await (await (await engineOn(url)).start(flow)).result()).toEqual({ a: 1 })
  })
})
