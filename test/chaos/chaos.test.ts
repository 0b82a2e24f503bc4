import { spawn } from "node:child_process"
import { once } from "node:events"
import { text } from "node:stream/consumers"
import { fileURLToPath } from "node:url"
import { expect, it, onTestFinished } from "vitest"
import { cleanEnv } from "../support/city.ts"
import { STORES } from "../support/stores.ts"

const KINDS = { SQLite: "sqlite", PostgreSQL: "postgres", MySQL: "mysql" }

it.each(STORES)("ends every run rightly on $name, through kills, freezes and restarts", async ({ name }) => {
  const program = fileURLToPath(new URL("./launch.mjs", import.meta.url))
  const args = ["--store", KINDS[name], "--runs", "150", "--seed", "1", "--pace", "4"]
  const child = spawn(process.execPath, [program, ...args], { env: cleanEnv, stdio: ["ignore", "pipe", "pipe"] })
  onTestFinished(() => void child.kill())
  const [output, errors, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")])
  expect(output + errors).toContain("no problems")
  expect(code).toBe(0)
})
