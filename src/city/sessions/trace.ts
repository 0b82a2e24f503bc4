// What the state machine decided on this machine, and why. It is a file of JSON lines, and the file before it.
import { appendFileSync, existsSync, mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { orderedId } from "../../base/ids.ts"
import { type Json, parseJson } from "../../base/json.ts"

export interface Decision {
  /** `session` is a move for one session, and `pool` a start or why there is none. */
  readonly record_type: "session" | "pool"
  readonly template: string
  readonly session_name?: string | undefined
  /** One life of a session. */
  readonly trace_id?: string | undefined
  /** The move. */
  readonly outcome_code: string
  readonly reason: string
  readonly detail?: Json | undefined
}

export interface TraceRecord extends Decision {
  readonly seq: number
  readonly ts: string
  /** One pass of the loop. */
  readonly tick_id: string
  /** The reason, less its particulars. */
  readonly reason_code: string
}

/** While an agent has one at `detail`, every move is recorded, with what it was decided from. */
export interface Arm {
  readonly template: string
  readonly level: "baseline" | "detail"
  readonly source: "manual" | "auto"
  readonly expires_at: string
}

const LONGEST_FILE = 2 * 2 ** 20

export const traceDirectory = (cityPath: string): string => join(cityPath, ".gc", "runtime", "session-trace")
const fileIn = (cityPath: string, name: string): string => join(traceDirectory(cityPath), name)
const [CURRENT, BEFORE, ARMS] = ["trace.jsonl", "trace.1.jsonl", "arms.json"]

const textOf = (file: string): string => (existsSync(file) ? readFileSync(file, "utf8") : "")

/** Oldest first. A line that a crash has cut short is left out. */
export const readTrace = (cityPath: string): Array<TraceRecord> =>
  [BEFORE, CURRENT].flatMap((name) =>
    textOf(fileIn(cityPath, name))
      .split("\n")
      .flatMap((line) => (parseJson(line) as TraceRecord | undefined) ?? []),
  )

export const readArms = (cityPath: string, now: number): Array<Arm> =>
  ((parseJson(textOf(fileIn(cityPath, ARMS))) as Array<Arm> | undefined) ?? []).filter(
    (arm) => Date.parse(arm.expires_at) > now,
  )

export const writeArms = (cityPath: string, arms: ReadonlyArray<Arm>): void => {
  const [file, next] = [fileIn(cityPath, ARMS), fileIn(cityPath, orderedId("arms"))]
  mkdirSync(traceDirectory(cityPath), { recursive: true, mode: 0o700 })
  writeFileSync(next, JSON.stringify(arms))
  renameSync(next, file)
}

const codeOf = (reason: string): string =>
  reason
    .replace(/[:(].*/s, "")
    .replace(/^its? (is |was |has )?/, "")
    .toLowerCase()
    .replaceAll(/[^a-z]+/g, "_")
    .replaceAll(/^_|_$/g, "")
    .slice(0, 40)

export interface Tracer {
  /** `isRoutine` ones are kept only for an agent that is armed. */
  readonly add: (decision: Decision, detail: () => Json, isRoutine?: boolean) => void
  /** Writes all that was added, as one tick. */
  readonly flush: (now: number) => void
}

export const tracerFor = (cityPath: string, onError: (error: unknown) => void): Tracer => {
  let pending: Array<Parameters<Tracer["add"]>> = []
  let seq: number | undefined
  const write = (now: number, entries: typeof pending): void => {
    const armed = readArms(cityPath, now).flatMap(({ template, level }) => (level === "detail" ? template : []))
    const stamp = { ts: new Date(now).toISOString(), tick_id: orderedId("tick") }
    const lines = entries.flatMap(([decision, detail, isRoutine]) => {
      const isArmed = armed.includes(decision.template)
      if (isRoutine && !isArmed) return []
      seq = (seq ?? readTrace(cityPath).at(-1)?.seq ?? 0) + 1
      return `${JSON.stringify({ seq, ...stamp, ...decision, reason_code: codeOf(decision.reason), detail: isArmed ? detail() : undefined })}\n`
    })
    if (lines.length === 0) return
    const file = fileIn(cityPath, CURRENT)
    mkdirSync(traceDirectory(cityPath), { recursive: true, mode: 0o700 })
    if ((statSync(file, { throwIfNoEntry: false })?.size ?? 0) > LONGEST_FILE)
      renameSync(file, fileIn(cityPath, BEFORE))
    appendFileSync(file, lines.join(""))
  }
  return {
    add: (...entry) => void pending.push(entry),
    flush: (now) => {
      const entries = pending
      pending = []
      try {
        if (entries.length > 0) write(now, entries)
      } catch (error) {
        onError(error)
      }
    },
  }
}
