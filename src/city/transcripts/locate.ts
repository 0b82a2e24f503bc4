// Finding a conversation's files, and hearing when they change.
import { existsSync, type FSWatcher, realpathSync, watch } from "node:fs"
import { homedir } from "node:os"
import { dirname } from "node:path"
import type { City } from "../config/city.ts"
import type { Session } from "../sessions/record.ts"
import { acp } from "./acp.ts"
import { claude } from "./claude.ts"
import { codex } from "./codex.ts"
import type { Format, Found } from "./format.ts"
import { gemini } from "./gemini.ts"
import type { Source } from "./source.ts"

export const FORMATS: Readonly<Record<Source["format"], Format>> = { claude, codex, gemini, acp }

export interface Conversation extends Source {
  readonly conversation: string
  readonly workDir: string
}

/** Its present one, or else that of its last life. */
export const conversationOf = (session: Session): Conversation | undefined => {
  const { id, transcripts, life, past, workDir = "" } = session
  const named = session.conversation ?? (life ? undefined : past?.at(-1)?.conversation)
  const conversation = transcripts?.format === "acp" ? id : named
  return transcripts && conversation ? { ...transcripts, conversation, workDir } : undefined
}

export const locate = (city: City, { format, root, conversation, workDir }: Conversation): Found => {
  const elsewhere = city.files.flatMap((file) => {
    const paths = file.section("daemon").texts("observe_paths")
    return paths.map((path) => file.resolvePath(path.replace(/^~(?=\/|$)/, homedir)))
  })
  return FORMATS[format].find({
    root,
    conversation,
    elsewhere,
    workDir: existsSync(workDir) ? realpathSync(workDir) : workDir,
  })
}

const nearest = (path: string): string => (existsSync(path) ? path : nearest(dirname(path)))

export class Watcher {
  readonly #open = new Map<string, FSWatcher>()
  readonly #changed: () => void

  constructor(changed: () => void) {
    this.#changed = changed
  }

  /** Finds the files and watches them, so that what is read afterwards is either whole or followed by a call. */
  follow(find: () => Found): Found {
    for (;;) {
      const found = find()
      const files = [...found.main, ...found.subagents]
      const paths = new Set([...files, ...found.directories.map(nearest)])
      for (const path of this.#open.keys()) if (!paths.has(path)) this.#drop(path)
      const added = [...paths].filter((path) => !this.#open.has(path))
      if (added.length === 0) return found
      for (const path of added) this.#add(path, files.includes(path))
    }
  }

  close(): void {
    for (const path of this.#open.keys()) this.#drop(path)
  }

  /** Of a directory only its entries count, since other sessions write there too. */
  #add(path: string, isFile: boolean): void {
    // A watcher stays with a file that has been replaced, and not with its name.
    const renew = (): void => (this.#drop(path), this.#changed())
    const watcher = watch(path, (event) => (event === "rename" ? renew() : isFile && this.#changed()))
    this.#open.set(path, watcher.on("error", renew))
  }

  #drop(path: string): void {
    this.#open.get(path)?.close()
    this.#open.delete(path)
  }
}
