// The file in which an agent leaves its place for a successor. Reading it needs no store, so a prompt can quote it.
import { existsSync } from "node:fs"
import { join } from "node:path"
import { readDocument } from "../../base/document.ts"
import { InvalidInput, isGcError } from "../../base/errors.ts"

const TEXTS =
  "agent session_id timestamp molecule_id current_step step_title hooked_bead work_dir branch last_commit notes"

export interface Checkpoint {
  readonly agent?: string | undefined
  readonly session_id?: string | undefined
  readonly timestamp?: string | undefined
  readonly molecule_id?: string | undefined
  readonly current_step?: string | undefined
  readonly step_title?: string | undefined
  readonly hooked_bead?: string | undefined
  readonly work_dir?: string | undefined
  readonly branch?: string | undefined
  readonly last_commit?: string | undefined
  readonly modified_files?: ReadonlyArray<string> | undefined
  readonly notes?: string | undefined
}

export const isCheckpointFile = (name: string): boolean => /^\.polecat-checkpoint(\..+)?\.json$/.test(name)

const readFile = (file: string): Checkpoint => {
  const { value, lineOf } = readDocument(file)
  const refuse = (problem: string, ...path: ReadonlyArray<string>): InvalidInput =>
    new InvalidInput([
      { severity: "error", message: `${problem}. To remove it: gc checkpoint clear`, file, line: lineOf(path) },
    ])
  if (typeof value !== "object" || value === null || Array.isArray(value)) throw refuse("a checkpoint is a JSON object")
  const fields = value as Record<string, unknown>
  const odd = TEXTS.split(" ").find((key) => typeof (fields[key] ?? "") !== "string")
  if (odd) throw refuse(`${odd} must be a string`, odd)
  if (!Array.isArray(fields["modified_files"] ?? [])) throw refuse("modified_files must be a list", "modified_files")
  return value
}

const ownerOf = (file: string): string | undefined => {
  try {
    return readFile(file).agent
  } catch (error) {
    if (isGcError(error)) return undefined
    throw error
  }
}

/** Agents may share a directory. The first has the plain name, and each other one a file of its own. */
export const checkpointFile = (directory: string, agent: string): string => {
  const plain = join(directory, ".polecat-checkpoint.json")
  const own = join(directory, `.polecat-checkpoint.${encodeURIComponent(agent)}.json`)
  return existsSync(own) || (existsSync(plain) && (ownerOf(plain) ?? agent) !== agent) ? own : plain
}

export const readCheckpoint = (directory: string, agent: string): Checkpoint | undefined => {
  const file = checkpointFile(directory, agent)
  return existsSync(file) ? readFile(file) : undefined
}

const FILES_SHOWN = 30

export const checkpointLines = (checkpoint: Checkpoint): Array<string> => {
  const { current_step, step_title, modified_files } = checkpoint
  const files = modified_files ?? []
  const more = files.length > FILES_SHOWN ? ` and ${files.length - FILES_SHOWN} more` : ""
  return Object.entries({
    Written: checkpoint.timestamp,
    Molecule: checkpoint.molecule_id,
    Step: [current_step, step_title].filter(Boolean).join(": "),
    Hook: checkpoint.hooked_bead,
    Directory: checkpoint.work_dir,
    Branch: checkpoint.branch,
    "Last commit": checkpoint.last_commit,
    "Modified files": files.slice(0, FILES_SHOWN).join(", ") + more,
    Notes: checkpoint.notes,
  }).flatMap(([name, value]) => (value ? `${name}: ${value}` : []))
}

const ADVICE =
  "An earlier session left this. See with `gc hook` whether the work is still yours, and go on from here. When it is done, run `gc checkpoint clear`."

/** For a prompt. A file that cannot be read only warns, since the agent can start without it. */
export const checkpointSection = (directory: string, agent: string, warn: (message: string) => void): Array<string> => {
  try {
    const checkpoint = readCheckpoint(directory, agent)
    return checkpoint ? [["## Checkpoint", "", ADVICE, "", ...checkpointLines(checkpoint)].join("\n")] : []
  } catch (error) {
    if (!isGcError(error)) throw error
    warn(error.message)
    return []
  }
}
