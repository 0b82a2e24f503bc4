import { execFile, spawn } from "node:child_process"
import { once } from "node:events"
import { cpSync, readdirSync, symlinkSync } from "node:fs"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { promisify } from "node:util"
import { expect, inject, it, onTestFinished } from "vitest"
import { cleanEnv, makeDirectory } from "./support/city.ts"
import { eventually } from "./support/engine.ts"
import { SERVERS, sql } from "./support/stores.ts"

const ROOT = fileURLToPath(new URL("..", import.meta.url))

/** A copy of the package, with the tests' build as its dist/. */
const copyOfPackage = (): string => {
  const { path } = makeDirectory()
  for (const name of ["package.json", "docs", "examples"])
    cpSync(join(ROOT, name), join(path, name), { recursive: true, filter: (from) => !/\/(out|\.gc)$/.test(from) })
  symlinkSync(inject("build"), join(path, "dist"))
  symlinkSync(join(ROOT, "node_modules"), join(path, "node_modules"))
  return path
}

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
