// One throw-away server of each kind for the whole test run. Each test makes a database of its own there.
import type { TestProject } from "vitest/node"
import { startMysql, startPostgres } from "./servers.mjs"

declare module "vitest" {
  interface ProvidedContext {
    /** Absent for a server that is not installed. */
    servers: { postgres?: string | undefined; mysql?: string | undefined }
  }
}

export const setup = async (project: TestProject): Promise<() => Promise<void>> => {
  const [postgres, mysql] = await Promise.all([startPostgres(), startMysql()])
  const stop = async (): Promise<void> => {
    await Promise.all([postgres?.stop(), mysql?.stop()])
  }
  const missing = [postgres ? [] : "PostgreSQL", mysql ? [] : "MariaDB or MySQL"].flat()
  if (missing.length > 0 && process.env["GC_TEST_ALL_STORES"]) {
    await stop()
    throw new Error(`Not installed: ${missing.join(", ")}`)
  }
  for (const name of missing) console.warn(`${name} is not installed, so the tests that need it are skipped.`)
  project.provide("servers", { postgres: postgres?.url, mysql: mysql?.url })
  return stop
}
