// What was said in a session, from its program's own transcript. Only the machine that ran it has that.
import { sha256 } from "../../base/ids.ts"
import { redact } from "../../base/secrets.ts"
import { readRoster } from "../config/agents.ts"
import type { City } from "../config/city.ts"
import { secretsOf } from "../launch/index.ts"
import type { Session } from "../sessions/record.ts"
import { agentAt } from "../sessions/stage.ts"
import { knownSecrets } from "../supervisor/environment.ts"
import type { Entry, Found } from "./format.ts"
import { conversationOf, FORMATS, locate, Watcher } from "./locate.ts"
import { type Cursor, readRows } from "./rows.ts"

export interface Transcript {
  readonly path: string
  readonly provider: string
  /** Oldest first, with the secrets that this environment knows of hidden. */
  readonly entries: ReadonlyArray<Entry>
}

export interface Reader {
  /** The last `tail` entries, or with 0 all, of those that no earlier call gave. Nothing if there is no transcript. */
  readonly next: (session: Session, tail: number) => Promise<Transcript | undefined>
  readonly close: () => void
}

/** `changed` is called when there may be more to read. */
export const openTranscript = (city: City, env: NodeJS.ProcessEnv, changed?: () => void): Reader => {
  const watcher = changed && new Watcher(changed)
  const cursors = new Map<string, Cursor>()
  const given = new Set<string>()
  let secrets: ReadonlyArray<string> | undefined
  const secretsFor = ({ template }: Session): Array<string> => {
    const roster = readRoster(city)
    const agent = agentAt(roster, template)
    return agent ? secretsOf(roster, agent, env) : knownSecrets(env)
  }
  const next: Reader["next"] = async (session, tail) => {
    const conversation = conversationOf(session)
    if (!conversation) return undefined
    const find = (): Found => locate(city, conversation)
    const { main } = watcher?.follow(find) ?? find()
    if (main.length === 0) return undefined
    const entries = new Map<string, Entry>()
    const keyOf = ({ at, role, text }: Entry): string => sha256(`${at} ${role} ${text}`)
    const note = (entry: Entry | undefined): unknown =>
      (entry?.text || entry?.isBoundary) && entries.set(entry.id || keyOf(entry), entry)
    for (const path of main)
      cursors.set(path, await readRows(path, cursors.get(path), (row) => note(FORMATS[conversation.format].entry(row))))
    const fresh = [...entries.values()].filter((entry) => !given.has(keyOf(entry)) && given.add(keyOf(entry)))
    const hidden = (secrets ??= secretsFor(session))
    const shown = fresh.slice(-tail).map((entry) => ({ ...entry, text: redact(entry.text, hidden) }))
    return { path: main.at(-1)!, provider: conversation.provider, entries: shown }
  }
  return { next, close: () => watcher?.close() }
}

/** Its last `tail` entries, or with 0 all. None if it has no transcript here. */
export const readTranscript = async (
  city: City,
  session: Session,
  env: NodeJS.ProcessEnv,
  { tail }: { readonly tail: number },
): Promise<ReadonlyArray<Entry>> => (await openTranscript(city, env).next(session, tail))?.entries ?? []
