// Cities that are about to move, and what must hold when they have.
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { expect } from "vitest"
import { type Files, makeCityOn, type Outcome, type Sandbox } from "./city.ts"

export const MIGRATE: ReadonlyArray<string> = ["storage", "migrate", "--to", "${TARGET}"]

export const cityBetween = (source: string, target: string, files: Files = {}): Sandbox =>
  makeCityOn(source, files).with({ env: { TARGET: target } })

export const configOf = (city: Sandbox): string => readFileSync(join(city.path, "city.toml"), "utf8")

/** All that the command line shows of a store. */
export const contentsOf = (city: Sandbox, ...flags: ReadonlyArray<string>): Promise<Array<string>> =>
  Promise.all([
    city.ok("bd", "list", "--all", "--include-gates", "--include-infra", "--limit=0", "--json", ...flags),
    city.ok("events", ...flags),
  ])

export const expectNoPassword = (said: string | Outcome, ...stores: ReadonlyArray<string>): void => {
  for (const store of stores.filter((address) => address.includes("://")))
    expect(JSON.stringify(said)).not.toContain(new URL(store).password)
}
