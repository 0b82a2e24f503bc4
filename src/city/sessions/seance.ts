// What one life of a session did. Its record names its work, so only the events of its own time are ever read.
import { existsSync } from "node:fs"
import * as Effect from "effect/Effect"
import { type GcError, Refusal } from "../../base/errors.ts"
import { Key, WORK_DIR } from "../../base/keys.ts"
import type { Bead } from "../../engine/bead.ts"
import type { StoredEvent } from "../../engine/event.ts"
import { MailKey, MESSAGE } from "../../engine/mail.ts"
import type { Processes } from "../../engine/processes.ts"
import { findBeads, listBeads, withStore } from "../../engine/read/beads.ts"
import type { Store } from "../../engine/store.ts"
import { ancestorWith } from "../config/ancestors.ts"
import type { City } from "../config/city.ts"
import { type Message, toMessage } from "../mail/message.ts"
import { type Git, unlessRefused, withGit } from "../packs/git.ts"
import { checkpointFile } from "../prompts/checkpoint.ts"
import { PARKED } from "./park.ts"
import { closedSessions, hostOf } from "./read.ts"
import { namesOf, type PastLife, type Session } from "./record.ts"
import { lookUp, type Target } from "./target.ts"

type Read<A> = Effect.Effect<A, GcError, Store | Processes>

export interface Commit {
  readonly hash: string
  readonly subject: string
  readonly branch: string | undefined
  readonly files: ReadonlyArray<string>
}

export interface Seance {
  readonly session: Session
  readonly rig: string | undefined
  readonly life: PastLife
  readonly exit: "RUNNING" | "COMPLETED" | "CRASHED" | "HANDOFF" | "PARKED" | "STOPPED"
  readonly work: ReadonlyArray<Bead>
  readonly mail: ReadonlyArray<Message>
  readonly commits: ReadonlyArray<Commit>
  readonly artifacts: ReadonlyArray<{ readonly kind: string; readonly name: string }>
}

/** A name that has no open session means the last that had it. */
const sessionFor = (target: Target): Read<Session> =>
  Effect.catchTag(lookUp(target), "Refusal", (refusal) =>
    Effect.flatMap(closedSessions, (closed) => {
      const last = closed.findLast((one) => [one.template, ...namesOf(one)].includes(target.name!))
      return last ? Effect.succeed(last) : Effect.fail(refusal)
    }),
  )

const livesOf = ({ past = [], life, epoch, conversation }: Session): ReadonlyArray<PastLife> =>
  life ? [...past, { ...life, epoch, conversation, endedAt: Date.now(), reason: "", failed: false }] : past

const exitOf = ({ reason, failed }: PastLife, work: ReadonlyArray<Bead>): Seance["exit"] => {
  if (reason === "") return "RUNNING"
  if (reason === "it handed off") return "HANDOFF"
  if (reason === PARKED) return "PARKED"
  if (failed) return "CRASHED"
  return work.length > 0 && work.every(({ closedAt }) => closedAt !== null) ? "COMPLETED" : "STOPPED"
}

/** Git keeps times in seconds. */
const isDuring = ({ startedAt, endedAt }: PastLife, seconds: number): boolean =>
  seconds >= Math.floor(startedAt / 1000) && seconds <= endedAt / 1000

const MOST_COMMITS = 1000

/** A reflog tells a commit that was made here from one that was pulled. */
const commitsOn = async (git: Git, directory: string, ref: string, life: PastLife): Promise<Array<Commit>> => {
  const options = [
    `-${MOST_COMMITS}`,
    `--since=@${Math.floor(life.startedAt / 1000) - 1}`,
    "--date=unix",
    "--name-only",
  ]
  const format = "--format=%x01%H%x02%gd%x02%gs%x02%s%x02%D%x02"
  const log = await unlessRefused(git.local(directory, "log", "-g", "-z", ...options, format, ref, "--"))
  return (log ?? "")
    .split("\x01")
    .slice(1)
    .toReversed()
    .flatMap((entry) => {
      const [hash = "", selector = "", action = "", subject = "", refs = "", files = ""] = entry.split("\x02")
      if (!/^(commit|cherry-pick|revert)/.test(action) || !isDuring(life, Number(/\{(\d+)/.exec(selector)?.[1])))
        return []
      const branch = /HEAD -> ([^,]+)/.exec(refs)?.[1]
      return { hash, subject, branch, files: files.split("\0").flatMap((file) => file.trim() || []) }
    })
}

const directoriesOf = ({ workDir }: Session, work: ReadonlyArray<Bead>): Array<string> =>
  [...new Set([workDir, ...work.flatMap(({ metadata }) => [metadata[Key.workDir], metadata[WORK_DIR]])])].flatMap(
    (directory) => directory || [],
  )

/** Of a worktree that has been removed, only its branch still tells. */
const commitsOf = (city: City, home: string, directories: Array<string>, work: Array<Bead>, life: PastLife) =>
  withGit(city.path, async (git) => {
    const present = directories.filter((directory) => existsSync(directory))
    const branches =
      present.length < directories.length ? work.flatMap((one) => one.metadata[Key.workBranch] ?? []) : []
    const sources = [...present.map((at) => [at, "HEAD"]), ...branches.map((branch) => [home, `refs/heads/${branch}`])]
    const logs = sources.filter(([at]) => ancestorWith(".git", at!)).map(([at, ref]) => commitsOn(git, at!, ref!, life))
    return [...new Map((await Promise.all(logs)).flat().map((commit) => [commit.hash, commit])).values()]
  })

/** By default, of the last life that is over. */
export const seance = (target: Target, epoch: number | undefined): Read<Seance> =>
  Effect.gen(function* () {
    const [{ city }, session] = [target.place, yield* sessionFor(target)]
    const lives = livesOf(session)
    const life = epoch === undefined ? (session.past?.at(-1) ?? lives[0]) : lives.find((one) => one.epoch === epoch)
    if (!life) {
      const known =
        lives.length > 0 ? `These are kept: ${lives.map((one) => one.epoch).join(", ")}.` : "It has never run."
      return yield* new Refusal("not_found", `${session.alias} has no such life. ${known}`)
    }
    const work = [...(yield* findBeads(life.beads ?? [])).values()].toSorted((a, b) => a.serial - b.serial)
    const mail = yield* listBeads({
      phases: ["idle", "wisps"],
      types: [MESSAGE],
      createdAfter: life.startedAt - 1,
      metadata: { [MailKey.from]: session.alias },
      where: ({ createdAt }) => createdAt <= life.endedAt,
      order: "oldest",
    })
    const rig = city.rigs.find(({ name }) => session.template.startsWith(`${name}/`))
    const directories = life.host === hostOf(city.path) ? directoriesOf(session, work) : []
    const commits = yield* commitsOf(city, rig?.path ?? city.path, directories, work, life)
    const named = (kind: string, names: ReadonlyArray<string>) => [...new Set(names)].map((name) => ({ kind, name }))
    const artifacts = [
      ...named(
        "directory",
        directories.filter((directory) => existsSync(directory)),
      ),
      ...named(
        "checkpoint",
        directories.map((at) => checkpointFile(at, session.alias)).filter((file) => existsSync(file)),
      ),
      ...named(
        "output",
        work.flatMap(({ id, metadata }) => (metadata[Key.outputJson] ? id : [])),
      ),
      ...named(
        "mail",
        mail.map(({ id }) => id),
      ),
      ...named(
        "commit",
        commits.map(({ hash }) => hash),
      ),
      ...named(
        "file",
        commits.flatMap(({ files }) => files),
      ),
    ]
    return {
      session,
      rig: rig?.name,
      life,
      exit: exitOf(life, work),
      work,
      mail: mail.map(toMessage),
      commits,
      artifacts,
    }
  })

const [EVENTS_READ, EVENTS_SHOWN] = [20_000, 100]

/** The last of what it did, and of what was done to it. */
export const activityOf = ({ session, life }: Seance): Read<Array<StoredEvent>> =>
  withStore(async (store) => {
    const [first, upTo] = [await store.seqBefore(life.startedAt), await store.seqBefore(life.endedAt + 1)]
    const events = await store.events({ after: Math.max(first, upTo - EVENTS_READ), upTo, limit: EVENTS_READ })
    const names = namesOf(session)
    const isOwn = ({ actor, extras }: StoredEvent): boolean =>
      names.includes(actor) || extras?.session_id === session.id
    return events.filter(isOwn).slice(-EVENTS_SHOWN)
  })
