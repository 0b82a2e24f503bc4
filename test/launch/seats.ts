// A city with one agent, `a`, and what it would be launched with.
import { join } from "node:path"
import { type Agent, findAgent, readRoster, type Roster } from "../../src/city/config/agents.ts"
import { readCity } from "../../src/city/config/city.ts"
import { type Launch, planLaunch, type Seat } from "../../src/city/launch/index.ts"
import { type Files, makeCity, type Sandbox } from "../support/city.ts"

export interface Seated {
  readonly city: Sandbox
  readonly env: NodeJS.ProcessEnv
  /** Reads the config afresh. */
  readonly read: () => [Roster, Agent]
  readonly plan: (seat?: Partial<Seat>, env?: NodeJS.ProcessEnv) => Launch
}

const PROGRAMS = ["claude", "codex", "gemini", "copilot", "opencode", "kimi", "pi", "mine"]

export const seated = (agent: string, config = "", files: Files = {}): Seated => {
  const city = makeCity({
    "city.toml": `${config}\n${config.includes("[workspace") ? "" : '[workspace]\nname = "town"'}`,
    "agents/a/agent.toml": agent,
    ...Object.fromEntries(PROGRAMS.map((name) => [`bin/${name}`, "#!/bin/sh\nexec cat\n"])),
    ...files,
  })
  const env = { PATH: `${join(city.path, "bin")}:${process.env["PATH"]}`, HOME: join(city.path, "home") }
  const read = (): [Roster, Agent] => {
    const roster = readRoster(readCity(city.path))
    return [roster, findAgent(roster, "a", undefined)]
  }
  const usual: Seat = {
    id: "tc-1",
    name: "a-tc-1",
    alias: "a-1",
    origin: "pool",
    epoch: 3,
    conversation: undefined,
    trigger: undefined,
    store: join(city.path, ".gc/store/gc.db"),
  }
  return { city, env, read, plan: (seat, more) => planLaunch(...read(), { ...usual, ...seat }, { ...env, ...more }) }
}

export const argvOf = ({ spec }: Launch): ReadonlyArray<string> => ("argv" in spec ? spec.argv : [])
