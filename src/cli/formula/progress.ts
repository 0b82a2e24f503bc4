// The live view of a run. What has ended is printed once and stays. On a terminal, what is under way is redrawn below.
import { isatty } from "node:tty"
import * as Effect from "effect/Effect"
import { formatDuration } from "../../base/duration.ts"
import { parseJson } from "../../base/json.ts"
import { Key } from "../../base/keys.ts"
import { type Bead, isControl } from "../../engine/bead.ts"
import { type StepStatus, summarize } from "../../engine/read/summary.ts"
import { oneLine, print, printRaw } from "../output.ts"
import { ICONS } from "../run/step.ts"

const TAIL_LINES = 20
const TAIL_WIDTH = 200
const MOST_LIVE_LINES = 10

interface Entry {
  /** An entry is printed only the first time that its key is seen. */
  readonly key: string
  readonly at: number
  readonly lines: () => ReadonlyArray<string>
}

/** The last lines of each text, without repeats. */
const tail = (...texts: ReadonlyArray<string | undefined>): Array<string> => {
  const lines = texts.flatMap((text) => (text ?? "").trimEnd().split("\n").slice(-TAIL_LINES))
  return [...new Set(lines)]
    .filter((line) => line.trim() !== "")
    .map((line) => `    ${oneLine(line).slice(0, TAIL_WIDTH)}`)
}

const heading = ({ state, id, title }: StepStatus): string => oneLine(`${ICONS[state]} ${id}  ${title}`)

/** Nobody but a person or an agent will move this step on. */
const needsSomeone = ({ state }: StepStatus, bead: Bead): boolean =>
  state === "ready" && bead.task === null && !isControl(bead)

const isHeld = ({ waitingFor }: StepStatus): boolean => ["timer", "signal", "limit"].includes(waitingFor?.kind ?? "")

const liveLine = (step: StepStatus, bead: Bead): string => {
  const { what, until } = step.waitingFor ?? {}
  if (isHeld(step))
    return oneLine(`${heading(step)}  (waits for ${what}${until ? `, until ${until.toISOString()}` : ""})`)
  return needsSomeone(step, bead) ? `${heading(step)}  (waits for: gc bd close ${bead.id})` : heading(step)
}

const endLines = (step: StepStatus, { metadata }: Bead): ReadonlyArray<string> => {
  if (step.state === "passed") return [heading(step), ...tail(metadata[Key.stdout])]
  if (step.state !== "failed") return [`${heading(step)}  (${step.state})`]
  const stderr = metadata[Key.stderr]?.trim()
  // A command's reason ends by quoting what it printed.
  const reason = stderr ? step.reason?.replace(`: ${stderr}`, "") : step.reason
  return [heading(step), ...tail(metadata[Key.stdout], stderr, reason)]
}

/** The rounds of a check that sent its work back, or could not judge it. */
const checkEntries = (
  step: StepStatus,
  bead: Bead,
  iterationEnds: ReadonlyMap<string, number | null>,
): Array<Entry> => {
  const log = step.kind === "check" ? parseJson(bead.metadata[Key.attemptLog]) : []
  return (Array.isArray(log) ? log : []).flatMap(
    ({ attempt, action, stdout, reason }: Record<string, string>, index) => {
      if (action !== "retry" && action !== "rerun") return []
      const verdict = action === "retry" ? "failed, so the work is done again" : "gave no verdict, and is run again"
      const at = (iterationEnds.get(`${step.id}.iteration.${attempt}`) ?? bead.createdAt) + 0.5
      return {
        key: `${bead.id} ${index}`,
        at,
        lines: () => [oneLine(`↻ ${step.id}  the check ${verdict}`), ...tail(stdout, reason)],
      }
    },
  )
}

/** The order for steps that end in one commit: as listed, but a control after what is under it. */
const innermostFirst = (steps: ReadonlyArray<StepStatus>): ReadonlyArray<StepStatus> => {
  const members = new Map([undefined, ...steps.map(({ id }) => id)].map((id) => [id, new Array<StepStatus>()]))
  for (const step of steps) members.get(step.under)?.push(step)
  const below = (id: string | undefined): Array<StepStatus> =>
    members.get(id)!.flatMap((step) => [...below(step.id), step])
  return below(undefined)
}

export interface Progress {
  readonly show: (beads: ReadonlyArray<Bead>) => Effect.Effect<void>
  /** Takes away what is only true while the run is watched. */
  readonly clear: Effect.Effect<void>
}

export const makeProgress = (): Progress => {
  const isTerminal = isatty(1) && process.env["TERM"] !== "dumb"
  const printed = new Set<string>()
  let liveLines = 0

  const clear = Effect.suspend(() => {
    const erase = liveLines > 0 ? `\r\x1b[${liveLines}A\x1b[J` : ""
    liveLines = 0
    return printRaw(erase)
  })

  const show: Progress["show"] = (beads) =>
    Effect.gen(function* () {
      const byId = new Map(beads.map((bead) => [bead.id, bead]))
      const { steps, startedAt, endedAt } = summarize(beads, Date.now())
      const pairs = innermostFirst(steps).map((step) => [step, byId.get(step.beadId)!] as const)
      const ends = new Map(pairs.map(([step, bead]) => [step.id, bead.closedAt]))
      const live = pairs.filter(
        ([step, bead]) => needsSomeone(step, bead) || isHeld(step) || (step.state === "running" && bead.pending === 0),
      )
      const entries: Array<Entry> = [
        ...pairs.flatMap(([step, bead]) =>
          bead.closedAt === null || (step.state === "skipped" && bead.step?.round !== undefined)
            ? []
            : { key: bead.id, at: bead.closedAt, lines: () => endLines(step, bead) },
        ),
        ...pairs.flatMap(([step, bead]) => checkEntries(step, bead, ends)),
        ...(isTerminal ? [] : live).map(([step, bead]) => ({
          key: `${bead.id} ${step.state}`,
          at: Infinity,
          lines: () => [liveLine(step, bead)],
        })),
      ]
      const news = entries.filter(({ key }) => !printed.has(key) && printed.add(key)).toSorted((a, b) => a.at - b.at)
      yield* clear
      yield* print(news.flatMap(({ lines }) => lines()))
      if (!isTerminal || endedAt) return

      const done = pairs.filter(([, bead]) => bead.closedAt !== null).length
      const footer = [
        ...live
          .slice(0, Math.min(MOST_LIVE_LINES, (process.stdout.rows || 24) - 2))
          .map(([step, bead]) => liveLine(step, bead)),
        `${done} of ${steps.length} steps ended, after ${formatDuration(Date.now() - startedAt.getTime())}`,
      ]
      liveLines = footer.length
      // Wrapping is off while these are written, so that each takes the one row that `clear` expects.
      yield* printRaw(`\x1b[?7l${footer.join("\n")}\x1b[?7h\n`)
    })

  return { show, clear }
}
