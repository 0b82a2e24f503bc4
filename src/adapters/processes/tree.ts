// Finding and ending a command's processes. A process group misses children that start a session of their own, and
// parent links miss orphans, so each command also carries a tag in its environment. Any of the three is enough.
import { execFile } from "node:child_process"
import { readFileSync } from "node:fs"
import { readdir, readFile } from "node:fs/promises"
import { setTimeout as sleep } from "node:timers/promises"
import { promisify } from "node:util"

export const TAG_VARIABLE = "GC_PROCESS_TAG"

const TERM_GRACE_MS = 1000
const KILL_GRACE_MS = 2000

interface Process {
  readonly pid: number
  readonly parent: number
  readonly group: number
  readonly tag: string | undefined
}

const tagIn = (environment: string): string | undefined =>
  new RegExp(`(?:^|[\\0 ])${TAG_VARIABLE}=([^\\0 ]+)`).exec(environment)?.[1]

const KERNEL_THREAD = 0x200000

/** Its fields after the name. This never waits for the process, as reading its environment can. */
const statOf = (pid: string): Array<string> => {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "latin1")
    return stat.slice(stat.lastIndexOf(")") + 2).split(" ")
  } catch {
    return []
  }
}

const fromProc = async (): Promise<Array<Process>> => {
  const found: Array<Process> = []
  const look = async (pid: string): Promise<void> => {
    const [state, parent, group, , , , flags] = statOf(pid)
    if (!state || state === "Z" || Number(flags) & KERNEL_THREAD) return
    const environment = await readFile(`/proc/${pid}/environ`, "latin1").catch(() => "")
    found.push({ pid: Number(pid), parent: Number(parent), group: Number(group), tag: tagIn(environment) })
  }
  // A few at a time: all at once could use up the descriptors, and a failed read looks like an ended process.
  const pids = (await readdir("/proc")).filter((name) => /^\d+$/.test(name))
  await Promise.all(
    Array.from({ length: 8 }, async () => {
      while (pids.length > 0) await look(pids.pop()!)
    }),
  )
  return found
}

const fromPs = async (): Promise<Array<Process>> => {
  const { stdout } = await promisify(execFile)("ps", ["-AEww", "-o", "pid=,ppid=,pgid=,state=,command="], {
    maxBuffer: 2 ** 28,
  })
  return stdout.split("\n").flatMap((line) => {
    const [pid, parent, group, state] = line.trim().split(/\s+/, 4)
    return !state || state.startsWith("Z")
      ? []
      : { pid: Number(pid), parent: Number(parent), group: Number(group), tag: tagIn(line) }
  })
}

const deliver = (target: number, name: NodeJS.Signals | 0): boolean => {
  try {
    return process.kill(target, name)
  } catch {
    // It has ended already, or it is not ours to end.
    return false
  }
}

export const signal = (target: number, name: NodeJS.Signals): void => void deliver(target, name)

const everyProcess = async (): Promise<Array<Process>> =>
  (await (process.platform === "linux" ? fromProc() : fromPs())).filter(({ pid }) => pid !== process.pid)

/** The process groups whose leaders carry a tag. */
export const groupsTagged = async (wanted: string): Promise<Array<number>> =>
  (await everyProcess()).flatMap(({ pid, group, tag }) => (tag === wanted && pid === group ? group : []))

/** Sends SIGTERM, and SIGKILL to what is left after a grace. `groups` are those that the commands lead, where known. */
export const endTrees = async (
  tags: ReadonlyArray<string>,
  groups: ReadonlyArray<number> = [],
  graceMs: number = TERM_GRACE_MS,
): Promise<void> => {
  const [wanted, knownGroups, known] = [new Set(tags), new Set(groups), new Set<number>()]
  const began = performance.now()
  for (let round = 0; performance.now() - began < graceMs + KILL_GRACE_MS; round++) {
    const all = await everyProcess()
    // In a long grace, the number of a process that has ended may pass to a stranger.
    for (const pid of known) if (!deliver(pid, 0)) known.delete(pid)
    for (const group of knownGroups) if (!deliver(-group, 0)) knownGroups.delete(group)
    const isOurs = ({ pid, parent, group, tag }: Process): boolean =>
      known.has(pid) || known.has(parent) || knownGroups.has(group) || (tag !== undefined && wanted.has(tag))
    const asked = new Set(known)
    for (let size = -1; size !== known.size;) {
      size = known.size
      for (const { pid, group } of all.filter(isOurs)) {
        known.add(pid)
        if (pid === group) knownGroups.add(group)
      }
    }
    const alive = all.filter(({ pid }) => known.has(pid))
    if (alive.length === 0) return
    const late = performance.now() - began > graceMs
    for (const { pid } of alive) if (late || !asked.has(pid)) signal(pid, late ? "SIGKILL" : "SIGTERM")
    await sleep(Math.min(5 * 2 ** round, 100))
  }
}
