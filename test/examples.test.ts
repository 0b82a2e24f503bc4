import { execFile, spawn } from "node:child_process"
import { once } from "node:events"
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { promisify } from "node:util"
import { expect, it, onTestFinished } from "vitest"
import { cleanEnv, makeDirectory } from "./support/city.ts"
import { eventually } from "./support/engine.ts"
import { copyOfPackage } from "./support/package.ts"
import { SERVERS, sql } from "./support/stores.ts"

/** Runs an example against the built package, in an empty directory. */
const example = (name: string) => {
  const [program, cwd] = [join(copyOfPackage(), "examples", name), makeDirectory().path]
  const run = (...args: Array<string>) => {
    const running = promisify(execFile)(process.execPath, [program, ...args], { cwd, env: cleanEnv })
    onTestFinished(() => void running.child.kill("SIGKILL"))
    return running
  }
  return {
    run,
    list: (path: string) => readdirSync(join(cwd, path)),
    read: (path: string) => readFileSync(join(cwd, path), "utf8"),
    write: (path: string, text: string) => {
      mkdirSync(dirname(join(cwd, path)), { recursive: true })
      writeFileSync(join(cwd, path), text)
    },
  }
}

it("ships one order and undoes what was done for those that fail, once however often it is run", async () => {
  const { run, list } = example("order-pipeline.mjs")
  const { stdout } = await run()
  expect(stdout.trim().split("\n")).toEqual([
    "A1 shipped: shop/labels/A1",
    "A2 failed at charge: The card was declined.",
    "A3 failed at ship: No carrier goes to AQ.",
  ])
  expect(await run()).toEqual({ stdout, stderr: "" })
  const books = ["reserved", "charges", "refunds", "labels"].map((book) => list(`shop/${book}`))
  expect(books).toEqual([["A1"], ["A1", "A3"], ["A3"], ["A1"]])
})

it("publishes what is approved, even across a crash, and not what is rejected or unanswered", async () => {
  const { run, list, read, write } = example("approval.mjs")
  const request = async (file: string) => {
    write(file, `The text of ${file}`)
    const waiting = run("request", file)
    const ended = waiting.catch((error: unknown) => error)
    return { id: String((await once(waiting.child.stdout!, "data"))[0]).trim(), child: waiting.child, ended }
  }
  const [good, bad] = [await request("good.txt"), await request("bad.txt")]
  await run("reject", bad.id, "Not yet.")
  expect(await bad.ended).toMatchObject({ code: 1, stderr: expect.stringContaining("Not yet.") })
  good.child.kill("SIGKILL")
  await run("approve", good.id, "Ada")
  expect((await run("wait", good.id)).stdout).toContain("Published, approved by Ada.")
  expect((await run("request", "bad.txt", "50ms")).stdout).toContain("Nobody answered within 50ms.")
  expect([list("published"), read("published/good.txt")]).toEqual([["good.txt"], "The text of good.txt"])
})

it("imports every page of an API that sometimes fails, in order", async () => {
  const { run, read } = example("import.mjs")
  const { stdout } = await run()
  expect(stdout).toContain("Page 12 has 25 contacts")
  expect(stdout).toContain("Imported 300 contacts in 13 requests.")
  const ids = (JSON.parse(read("contacts.json")) as Array<{ id: number }>).map(({ id }) => id)
  expect(ids).toEqual(Array.from({ length: 300 }, (_, index) => index + 1))
})

it("writes a report when its cron fires, and stops cleanly", async () => {
  const { run, list, read, write } = example("nightly-report.mjs")
  write("data/a.txt", "12345")
  write("data/deep/b.txt", "678")
  const running = run("data", "* * * * * *")
  await eventually(() => expect(read(`reports/${list("reports")[0]}`)).toBe("2 files, 8 bytes, 2 changed\n"))
  running.child.kill()
  expect((await running).stderr).toBe("")
})

it("gives an agent the check's feedback until its script runs", async () => {
  const { run, read, write } = example("agent-loop/fix.mjs")
  write("broken.mjs", 'writeFileSync("made.txt", basename("a/b"))')
  expect((await run("broken.mjs")).stdout).toBe("broken.mjs runs after 3 rounds.\n")
  expect(read("made.txt")).toBe("b")
})

it("packs and publishes the docs with `npm run example`", async () => {
  const cwd = copyOfPackage()
  await promisify(execFile)("npm", ["run", "--no-update-notifier", "example"], { cwd, env: cleanEnv })
  expect(readdirSync(join(cwd, "examples/pack-docs/out"))).toContainEqual(expect.stringMatching(/^docs\.json\./))
})

it.each(SERVERS.filter(({ name }) => name === "PostgreSQL"))(
  "takes orders in the web service, and fulfils them in its workers",
  async ({ fresh }) => {
    const [cwd, store] = [join(copyOfPackage(), "examples/web-service"), await fresh()]
    const launch = async (program: string) => {
      const env = { ...cleanEnv, DATABASE_URL: store, PORT: "0" }
      const child = spawn(process.execPath, [program], { cwd, env, stdio: ["ignore", "pipe", "inherit"] })
      onTestFinished(() => void child.kill("SIGKILL"))
      const said = String((await once(child.stdout, "data"))[0]).trim()
      return { said, stop: async (): Promise<unknown> => (child.kill(), (await once(child, "exit"))[0]) }
    }
    const service = await launch("service.mjs")
    const ask = async (method: string, path: string, body?: object) => {
      const response = await fetch(service.said.split(" ").at(-1) + path, { method, body: JSON.stringify(body) })
      return { status: response.status, ...((await response.json()) as { run?: string }) }
    }

    const order = await ask("POST", "/orders", { id: "A1", cents: 1250 })
    expect(await ask("POST", "/orders", { id: "A1", cents: 1250 })).toEqual({ status: 202, run: order.run })
    expect(await ask("POST", "/orders", { id: "A1", cents: 1 })).toMatchObject({ status: 409 })
    expect(await ask("POST", "/orders", { id: "A2" })).toMatchObject({ status: 400 })
    expect(await ask("GET", "/runs/absent")).toMatchObject({ status: 404 })
    const declined = await ask("POST", "/orders", { id: "A3", cents: 999_999 })
    expect(await ask("GET", `/runs/${order.run}`)).toMatchObject({ state: "running" })

    const workers = await Promise.all([launch("worker.mjs"), launch("worker.mjs")])
    await eventually(async () => {
      expect(await ask("GET", `/runs/${order.run}`)).toMatchObject({ state: "passed" })
      expect(await ask("GET", `/runs/${declined.run}`)).toMatchObject({ failure: { reason: "The card was declined." } })
    })
    expect(await ask("POST", "/reports")).toEqual({ status: 200, revenue: 1250 })
    expect(await sql(store, "SELECT id FROM orders WHERE shipped")).toEqual(["A1"])
    expect(await Promise.all([service, ...workers].map(({ stop }) => stop()))).toEqual([0, 0, 0])
  },
)
