// Where a session's program keeps its transcripts. It is settled at each start, and kept on the session's record.
import { homedir } from "node:os"
import { join, resolve } from "node:path"
import type { Environment } from "../../engine/worker/environment.ts"

export interface Source {
  readonly format: "claude" | "codex" | "gemini" | "acp"
  readonly root: string
  /** Its provider's name in `[[pricing]]`, and its model if the transcript does not name one. */
  readonly provider: string
  readonly model?: string | undefined
}

export const journalsOf = (city: string): string => join(city, ".gc", "transcripts")

export const isReadable = (preset: string | undefined): boolean => sourceOf(preset, {}, "/") !== undefined

/** `env` is the session's. Nothing, for a program whose transcripts gc cannot read. */
export const sourceOf = (preset: string | undefined, env: Environment, workDir: string): Source | undefined => {
  const home = env["HOME"] || homedir()
  const at = (format: Source["format"], root: string): Source => ({
    format,
    root: resolve(workDir, root),
    provider: format,
  })
  if (preset === "claude") return at(preset, env["CLAUDE_CONFIG_DIR"] || join(home, ".claude"))
  if (preset === "codex") return at(preset, env["CODEX_HOME"] || join(home, ".codex"))
  return preset === "gemini" ? at(preset, join(env["GEMINI_CLI_HOME"] || home, ".gemini")) : undefined
}
