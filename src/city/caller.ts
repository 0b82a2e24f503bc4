import { Key, type Metadata } from "../base/keys.ts"
import { claimantOf } from "../engine/beads/authority.ts"

/** Who is running a command, as the environment of an agent's session tells. */
export interface Caller {
  /** The name in events, and on what they create or claim. */
  readonly actor: string
  readonly agent: string | undefined
  /** The agent that its session is of, where `agent` may be only the session's alias. */
  readonly template: string | undefined
  /** Its session, and which start of that. */
  readonly life: { readonly id: string; readonly epoch: number | undefined } | undefined
  /** The names of this session, best first. A person has none. */
  readonly names: ReadonlyArray<string>
  /** What the engine fences claims by. */
  readonly session: string | undefined
  /** Put on a bead when this session claims it. */
  readonly stamps: Metadata
}

export const callerOf = (env: NodeJS.ProcessEnv): Caller => {
  const [id, name, epoch] = [env["GC_SESSION_ID"], env["GC_SESSION_NAME"], env["GC_RUNTIME_EPOCH"]]
  const agent = env["GC_AGENT"] || undefined
  const stamps = {
    ...(id && { [Key.sessionId]: id }),
    ...(name && { [Key.sessionName]: name }),
    ...(id && epoch && { [Key.sessionEpoch]: epoch }),
  }
  const names = [name, id, env["GC_ALIAS"]].flatMap((known) => known || [])
  return {
    actor: env["BEADS_ACTOR"] || names[0] || agent || env["USER"] || "human",
    agent,
    names,
    template: env["GC_TEMPLATE"] || undefined,
    life: id ? { id, epoch: epoch ? Number(epoch) : undefined } : undefined,
    session: claimantOf(stamps),
    stamps,
  }
}
