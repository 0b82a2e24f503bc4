// Puts files in a work directory, beside and inside the user's. It is synchronous, so two starts never interleave.
import { createHash, randomUUID } from "node:crypto"
import * as fs from "node:fs"
import { basename, dirname, join, relative } from "node:path"
import { messageOf } from "../../../base/errors.ts"
import type { Environment } from "../../../engine/worker/environment.ts"
import { isWithin } from "../../packs/confine.ts"
import { revise, type Trace, type Wanted } from "./revise.ts"
import { hideFromGit, type Sight } from "./unseen.ts"

export interface Placing {
  readonly workDir: string
  /** By path in that directory. */
  readonly files: ReadonlyMap<string, Wanted>
  /** What this agent put there earlier and no longer wants is taken away. Another's is left. */
  readonly agent: string
  /** Where to remember what was put. */
  readonly records: string
  readonly env: Environment
}

type Traces = Record<string, Trace & { readonly agent: string }>

interface Change {
  readonly name: string
  readonly path: string
  readonly wanted: Wanted
  readonly trace: Trace
  /** Absent if the file is as it should be. */
  readonly apply?: (() => void) | undefined
}

const statOf = (path: string): fs.Stats | undefined => fs.lstatSync(path, { throwIfNoEntry: false })
const real = (path: string): string =>
  statOf(path) ? fs.realpathSync(path) : join(real(dirname(path)), basename(path))

/** A reader sees the old file or the new one. */
export const replaceFile = (path: string, content: Buffer | string, mode: number): void => {
  fs.mkdirSync(dirname(path), { recursive: true })
  const draft = `${path}.${randomUUID()}`
  try {
    fs.writeFileSync(draft, content, { mode, flag: "wx" })
    fs.renameSync(draft, path)
  } finally {
    fs.rmSync(draft, { force: true })
  }
}

const linkChange = (path: string, before: Trace, { link }: Wanted): Pick<Change, "trace" | "apply"> => {
  const stats = statOf(path)
  const now = stats?.isSymbolicLink() ? fs.readlinkSync(path) : undefined
  const trace = { isOurs: true, link }
  if (stats ? now !== undefined && now === link : link === undefined) return { trace }
  if (stats && (now === undefined || now !== before.link)) return { trace: {} }
  const apply = (): void => {
    if (stats) fs.unlinkSync(path)
    if (link === undefined) return
    fs.mkdirSync(dirname(path), { recursive: true })
    fs.symlinkSync(link, path)
  }
  return { trace, apply }
}

const fileChange = (path: string, before: Trace, wanted: Wanted): Pick<Change, "trace" | "apply"> => {
  const stats = statOf(path)
  if (stats && !stats.isFile()) throw new Error("it is not a file")
  const current = stats && fs.readFileSync(path)
  const [next, trace] = revise(current, before, wanted)
  if (next && current ? next.equals(current) : next === current) return { trace }
  const mode = (stats?.mode ?? (wanted.isExecutable ? 0o755 : 0o644)) & (wanted.hasSecrets ? 0o700 : 0o777)
  return { trace, apply: () => (next ? replaceFile(path, next, mode) : fs.unlinkSync(path)) }
}

const changeOf = (root: string, name: string, before: Trace, wanted: Wanted): Change => {
  const isLink = (wanted.link ?? before.link) !== undefined
  const path = isLink ? join(real(dirname(join(root, name))), basename(name)) : real(join(root, name))
  if (!isWithin(root, path) || relative(root, path).split("/").includes(".git"))
    throw new Error("a link leads it out of the work directory")
  return { name, path, wanted, ...(isLink ? linkChange : fileChange)(path, before, wanted) }
}

const objection = ({ trace, wanted }: Change, sight: Sight): string | undefined => {
  if (sight === "tracked") return "git tracks it"
  const isExposed = sight === "untracked" && (trace.isOurs || wanted.hasSecrets)
  return isExposed ? `git does not ignore it${wanted.hasSecrets ? ", and it would hold a secret" : ""}` : undefined
}

const readRecord = (records: string, root: string) => {
  const record = join(records, `${createHash("sha256").update(root).digest("hex").slice(0, 24)}.json`)
  const remembered = fs.existsSync(record) ? fs.readFileSync(record, "utf8") : ""
  return { record, remembered, traces: new Map(Object.entries(JSON.parse(remembered || "{}") as Traces)) }
}

/** Whether a file in a work directory, given by its real path, holds only what gc put there. */
export const isWhollyPlaced = (records: string, root: string, name: string): boolean => {
  const trace = readRecord(records, root).traces.get(name)
  return trace?.isOurs === true && revise(fs.readFileSync(join(root, name)), trace, {})[0] === undefined
}

/** Gives a warning for each file that had to be left as it was. */
export const placeFiles = ({ workDir, files, agent, records, env }: Placing): Array<string> => {
  const root = fs.realpathSync(workDir)
  const { record, remembered, traces } = readRecord(records, root)
  const warnings: Array<string> = []
  const trying = <A>(name: string, act: () => A): Array<A> => {
    try {
      return [act()]
    } catch (error) {
      warnings.push(`${join(workDir, name)} was left as it is: ${messageOf(error)}.`)
      return []
    }
  }
  const stale = [...traces].flatMap(([name, trace]) => (trace.agent === agent && !files.has(name) ? name : []))
  const changes = [...files.keys(), ...stale].flatMap((name) =>
    trying(name, () => changeOf(root, name, traces.get(name) ?? {}, files.get(name) ?? {})),
  )
  const paths = changes.flatMap(({ path, apply }) => (apply ? path : []))
  const ours = new Set(changes.flatMap(({ path, trace }) => (trace.isOurs ? path : [])))
  const [sightOf] = trying("", () => hideFromGit(root, paths, ours, env))
  for (const change of changes.filter(({ apply }) => sightOf ?? !apply))
    trying(change.name, () => {
      const why = change.apply && objection(change, sightOf!(change.path))
      if (why) throw new Error(why)
      change.apply?.()
      if (files.has(change.name)) traces.set(change.name, { ...change.trace, agent })
      else traces.delete(change.name)
    })
  const text = traces.size > 0 ? JSON.stringify(Object.fromEntries(traces)) : ""
  if (text !== remembered) replaceFile(record, text, 0o600)
  return warnings
}
