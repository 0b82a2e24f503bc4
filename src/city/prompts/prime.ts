// What `gc prime` says. A provider's hook calls it as a session starts, so unless it is strict it always says something.
import { isGcError, Refusal } from "../../base/errors.ts"
import { type Agent, findAgent, readRoster, type Roster, suspensionOf } from "../config/agents.ts"
import type { Place } from "../config/city.ts"
import { checkpointSection } from "./checkpoint.ts"
import { defaultPrompt, renderPrompt } from "./render.ts"
import { configuredWorkDir, type SessionFacts } from "./variables.ts"

export interface PrimeRequest {
  /** Throws if the config cannot be read. */
  readonly place: () => Place | undefined
  readonly agent: string | undefined
  readonly env: NodeJS.ProcessEnv
  readonly strict: boolean
}

/** What a prompt was made from. */
export interface Profile {
  readonly role: string
  readonly identity: string
  readonly city: string
  readonly rig: string | undefined
  readonly directory: string
  readonly provider: string | undefined
  readonly prompt: string | undefined
}

export interface Priming {
  readonly profile?: Profile
  /** The agent's name, and its city's, if they were found. */
  readonly who: { readonly agent: string; readonly city: string } | undefined
  /** Empty for an agent that is suspended. */
  readonly content: string
  readonly warnings: ReadonlyArray<string>
}

/** A session's alias need not be an agent's name, but its template is. */
const namesIn = (env: NodeJS.ProcessEnv): Array<string> =>
  [env["GC_TEMPLATE"], env["GC_ALIAS"], env["GC_AGENT"], env["GT_ROLE"]].flatMap((name) => name?.trim() || [])

const firstAgent = (roster: Roster, [name, ...others]: ReadonlyArray<string>, rig: string | undefined): Agent => {
  try {
    return findAgent(roster, name!, rig)
  } catch (error) {
    if (others.length === 0 || !(error instanceof Refusal)) throw error
    return firstAgent(roster, others, rig)
  }
}

/** The environment describes the caller's session, which says nothing of another agent that it asks about. */
const factsOf = (roster: Roster, agent: Agent, rig: string | undefined, env: NodeJS.ProcessEnv): SessionFacts => {
  try {
    if (namesIn(env).length > 0 && firstAgent(roster, namesIn(env), rig) !== agent) return {}
  } catch (error) {
    if (!(error instanceof Refusal)) throw error
  }
  const [name, workDir, rigRoot, branch] = [
    env["GC_ALIAS"] || env["GC_AGENT"],
    env["GC_DIR"],
    env["GC_RIG_ROOT"],
    env["GC_BRANCH"],
  ].map((value) => value || undefined)
  return { name, workDir, rigRoot, branch }
}

const primeStrictly = ({ place: findPlace, agent: named, env }: PrimeRequest, warnings: Array<string>): Priming => {
  const place = findPlace()
  if (!place) throw new Refusal("not_found", "this is not inside a city")
  const names = named === undefined ? namesIn(env) : [named]
  if (names.length === 0) throw new Refusal("invalid_argument", "name an agent, or set GC_ALIAS or GC_AGENT")
  const roster = readRoster(place.city)
  const agent = firstAgent(roster, names, place.rig?.name)
  const facts = factsOf(roster, agent, place.rig?.name, env)
  const who = { agent: facts.name ?? agent.address, city: place.city.name }
  if (suspensionOf(place.city, agent)) return { who, content: "", warnings }
  const warn = (warning: string): void => void warnings.push(warning)
  const directory = facts.workDir ?? configuredWorkDir(place.city, agent, who.agent)
  const { address: role, dir, provider, promptTemplate: prompt } = agent
  const profile = {
    role,
    identity: who.agent,
    city: place.city.path,
    rig: dir || undefined,
    directory,
    provider,
    prompt,
  }
  const text = renderPrompt(roster, agent, facts, warn) || defaultPrompt()
  const saved = checkpointSection(directory, who.agent, warn)
  return { who, profile, content: saved.length > 0 ? `${text.trimEnd()}\n\n${saved[0]}\n` : text, warnings }
}

export const prime = (request: PrimeRequest): Priming => {
  const warnings: Array<string> = []
  try {
    return primeStrictly(request, warnings)
  } catch (error) {
    if (request.strict || !isGcError(error)) throw error
    // Someone who has named no agent has asked for the default.
    const isAsked = error instanceof Refusal && request.agent === undefined && namesIn(request.env).length === 0
    if (!isAsked) warnings.push(`${error.message}\nThe default prompt is given instead.`)
    return { who: undefined, content: defaultPrompt(), warnings }
  }
}
