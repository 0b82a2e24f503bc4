// Short ways for tests of the command line to make and look at beads.
import { expect } from "vitest"
import type { DetailedBeadJson } from "../../src/city/beads/json.ts"
import type { Sandbox } from "./city.ts"

export type Shown = DetailedBeadJson

export const create = async (city: Sandbox, ...args: ReadonlyArray<string>): Promise<string> =>
  (await city.ok("bd", "create", "--silent", ...args)).trim()

export const show = async (city: Sandbox, id: string): Promise<Shown> => (await city.json<[Shown]>("bd", "show", id))[0]

/** The titles that `gc bd …` lists. */
export const titles = async (city: Sandbox, ...args: ReadonlyArray<string>): Promise<Array<string>> =>
  (await city.json<Array<Shown>>("bd", ...args)).map(({ title }) => title)

/** The same city, as seen from a session of an agent. */
export const session = (city: Sandbox, agent: string, name: string): Sandbox =>
  city.with({ env: { GC_AGENT: agent, GC_SESSION_NAME: name, GC_SESSION_ID: `id-${name}` } })

/** Every write leaves an event, so a log that has not grown shows that nothing was written. */
export const expectRefusal = async (city: Sandbox, args: ReadonlyArray<string>, message: string): Promise<void> => {
  const before = await city.ok("events", "--seq")
  expect(await city.gc(...args), args.join(" ")).toEqual({
    code: 1,
    stdout: "",
    stderr: expect.stringContaining(message),
  })
  expect(await city.ok("events", "--seq")).toBe(before)
}

/** A v2 formula's text. */
export const workflow = (name: string, body: string): string =>
  `formula = "${name}"\n[requires]\nformula_compiler = ">=2.0.0"\n${body}\n`

/** A `[[steps]]` table whose title is its id. */
export const step = (id: string, ...lines: ReadonlyArray<string>): string =>
  ["[[steps]]", `id = "${id}"`, `title = "${id}"`, ...lines, ""].join("\n")
