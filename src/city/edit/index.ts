// Changing a user's files. A change is worked out first, so that a command can list it, or refuse before it writes.
import * as fs from "node:fs"
import { dirname } from "node:path"
import { readDocument } from "../../base/document.ts"
import { isGcError, messageOf, Refusal } from "../../base/errors.ts"
import { Replacement } from "./replacement.ts"
import { TomlEdit } from "./toml.ts"

export type { TomlEdit }

export interface FileChange {
  readonly file: string
  /** Absent for a file that does not exist. */
  readonly before: string | undefined
  readonly after: string
  /** For a new file. */
  readonly mode?: number | undefined
}

export const textOf = (file: string): string | undefined =>
  fs.existsSync(file) ? fs.readFileSync(file, "utf8") : undefined

const about = <A>(file: string, act: () => A): A => {
  try {
    return act()
  } catch (error) {
    // A parser's further lines quote the file, which may hold a password.
    throw isGcError(error)
      ? error
      : new Refusal("conflict", `cannot change ${file}: ${messageOf(error).split("\n")[0]}`)
  }
}

/** A file that does not exist starts empty. Every byte that `change` does not touch is kept. */
export const editToml = (file: string, change: (edit: TomlEdit) => void): FileChange =>
  about(file, () => {
    // This names the line of a syntax error, and refuses bytes that would not survive as text.
    if (fs.existsSync(file)) readDocument(file)
    const before = textOf(file)
    const edit = new TomlEdit(before ?? "")
    change(edit)
    return { file, before, after: edit.text }
  })

export const isChange = ({ before, after }: FileChange): boolean => (before ?? "") !== after

/** A link stays a link. */
const targetOf = ({ file, before }: FileChange): string => (before === undefined ? file : fs.realpathSync(file))

/** Refuses what `applyChanges` would. */
export const checkChanges = (changes: ReadonlyArray<FileChange>): void => {
  for (const change of changes.filter(isChange)) {
    about(change.file, () => {
      if (textOf(change.file) !== change.before) throw new Error("something else changed it meanwhile. Try again")
      if (change.before === undefined) return
      for (const path of [targetOf(change), dirname(targetOf(change))]) fs.accessSync(path, fs.constants.W_OK)
    })
  }
}

/** All are written beside their files before any takes its place, in order. After a crash each file is whole. */
export const applyChanges = (all: ReadonlyArray<FileChange>): void => {
  const changes = all.filter(isChange)
  checkChanges(changes)
  const drafts = new Map<string, Replacement>()
  try {
    for (const { file, after, mode } of changes) {
      about(file, () => {
        fs.mkdirSync(dirname(file), { recursive: true })
        const draft = new Replacement(file, mode)
        drafts.set(file, draft)
        draft.write(after)
        draft.seal()
      })
    }
    checkChanges(changes)
    for (const [file, draft] of drafts) about(file, () => draft.replace())
  } finally {
    for (const draft of drafts.values()) draft.close()
  }
}
