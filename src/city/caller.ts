import { Key, type Metadata } from "../base/keys.ts"

/** Who is running a command, as the environment of an agent's session tells. */
export interface Caller {
  /** The name in events, and on what they create or claim. */
  readonly actor: string
  readonly agent: string | undefined
  /** The names of this session, best first. A person has none. */
  readonly names: ReadonlyArray<string>
  /** What the engine fences claims by. */
  readonly session: string | undefined
  /** Put on a bead when this session claims it. */
  readonly stamps: Metadata
}

export const callerOf = (env: NodeJS.ProcessEnv): Caller => {
  const [id, name, agent] = [env["GC_SESSION_ID"], env["GC_SESSION_NAME"], env["GC_AGENT"] || undefined]
  const names = [name, id, env["GC_ALIAS"]].flatMap((known) => known || [])
  return {
    actor: env["BEADS_ACTOR"] || names[0] || agent || env["USER"] || "human",
    agent,
    names,
    session: id || name || undefined,
    stamps: { ...(id && { [Key.sessionId]: id }), ...(name && { [Key.sessionName]: name }) },
  }
}
