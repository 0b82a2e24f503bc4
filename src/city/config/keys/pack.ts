// The keys of `pack.toml`.
import { AGENT_PATCH, INLINE_AGENT, NAMED_SESSION, agentDefaults } from "./agent.ts"
import {
  type Field,
  type Fields,
  about,
  boolean,
  count,
  each,
  mapOf,
  noEffect,
  oneOf,
  refused,
  required,
  table,
  tables,
  text,
  texts,
} from "./field.ts"
import { PROVIDER, UPSTREAM } from "./provider.ts"
import { SERVICES } from "./services.ts"

export const imports: Field = about(
  "Packs, each under the name that its agents' addresses start with.",
  mapOf(
    table({
      source: required(about("A path, or a git URL.", text)),
      version: about('A semver range, or "sha:<commit>".', text),
      ...each("export transitive", boolean),
      shadow: oneOf("warn", "silent"),
    }),
  ),
)

/** What a city and a pack may both define. */
export const DEFINITIONS: Fields = {
  imports,
  providers: about("The programs that agents run.", mapOf(table(PROVIDER))),
  agent_defaults: agentDefaults,
  agent: tables(INLINE_AGENT),
  named_session: tables(NAMED_SESSION),
  upstreams: mapOf(table(UPSTREAM)),
  ...SERVICES,
  formulas: table(refused("put formulas in formulas/", { dir: text })),
}

export const PACK: Fields = {
  pack: required(
    table({
      name: required(text),
      schema: required({
        ...about("The version of this format: 2.", count),
        standingOf: (value) => (value === 1 || value === 2 ? undefined : { refused: "gc reads schemas 1 and 2" }),
      }),
      ...each("version description", text),
      includes: about("Packs that it is built on, under no name.", texts),
      requires: about(
        "Agents that must exist.",
        tables({ scope: required(oneOf("city", "rig")), agent: required(text) }),
      ),
      ...noEffect("it names a version of Gas City", { requires_gc: text }),
    }),
  ),
  ...DEFINITIONS,
  patches: table({
    agent: tables(AGENT_PATCH),
    ...refused("move it to city.toml", each("rigs providers named_session", tables({}))),
  }),
  commands: tables({ ...each("name script", required(text)), ...each("description long_description", text) }),
  global: about("Added to every agent that the pack reaches.", table({ session_live: texts })),
  runtimes: mapOf(table({ command: required(text), protocol: count, prompt_delivery: text })),
  doctor: tables({
    ...each("name script", required(text)),
    ...each("description fix", text),
    ...noEffect('only "gc doctor" runs checks', { warmup: boolean }),
  }),
  ...refused("write [agent_defaults]", { agents: table({}) }),
  ...refused("move it to city.toml", { defaults: table({}) }),
}
