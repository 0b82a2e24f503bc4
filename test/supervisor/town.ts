// A city with one agent that is always on, and that says who it is.
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { expect } from "vitest"
import type { Files, Sandbox } from "../support/city.ts"
import { breaches } from "../support/contract.ts"
import { eventually } from "../support/engine.ts"
import { hasShared } from "../support/shared.ts"
import { linesOf } from "../support/workers.ts"

export const town = (directory = ".", runtime = "subprocess", more = ""): Files => ({
  [`${directory}/city.toml`]: `[workspace]
name = "town"
[session]
provider = "${runtime}"
[[named_session]]
template = "keeper"
mode = "always"
${more}`,
  [`${directory}/agents/keeper/agent.toml`]: `scope = "city"
max_active_sessions = 1
start_command = 'env > "$GC_CITY/env"; echo $$ >> "$GC_CITY/pids"; exec sleep 600'
`,
})

export const pidsIn = ({ path }: Sandbox, directory = "."): Array<string> => linesOf(join(path, directory, "pids"))

/** The pid of the agent's `nth` start, once that has come. */
export const keeper = (sandbox: Sandbox, directory = ".", nth = 1): Promise<string> =>
  eventually(() => {
    expect(pidsIn(sandbox, directory)).toHaveLength(nth)
    return pidsIn(sandbox, directory).at(-1)!
  })

export const variablesIn = ({ path }: Sandbox, directory = "."): string =>
  readFileSync(join(path, directory, "env"), "utf8")

export interface Status {
  readonly running: boolean
  readonly controller: { readonly pid?: number }
  readonly health: { readonly signals: ReadonlyArray<string> }
}

/** The result of a command, which must fit Gas City's schema for it. */
export const result = async <A = Record<string, unknown>>(
  city: Sandbox,
  command: string,
  ...args: Array<string>
): Promise<A> => {
  const value = await city.json<A>(...command.split(" "), ...args)
  if (hasShared) expect(breaches(command.replace(" ", "/"), value)).toEqual([])
  return value
}
