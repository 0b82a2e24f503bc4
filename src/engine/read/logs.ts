// What a run's steps have said: handlers' logs, commands' output, checks' verdicts, and why steps failed.
import { Key } from "../../base/keys.ts"
import { type Bead, isControl } from "../bead.ts"
import { EventType } from "../event.ts"
import type { LedgerService } from "../ledger.ts"
import { type FollowOptions, followRun, type RunEventRecord } from "./follow.ts"

export interface LogEntry {
  readonly at: Date
  readonly step: string
  readonly source: "log" | "stdout" | "stderr" | "check" | "failure"
  readonly message: string
}

type Said = readonly [LogEntry["source"], unknown]

const saidOnClosing = (bead: Bead | undefined, { at }: RunEventRecord): Array<Said> => {
  // A step that a retry has reopened keeps only its last result, and a control only repeats its members'.
  if (bead?.closedAt !== at.getTime() || (isControl(bead) && !bead.metadata[Key.controllerError])) return []
  const { [Key.stdout]: stdout, [Key.stderr]: stderr, [Key.failureReason]: reason } = bead.metadata
  // A command's reason ends by quoting what it printed.
  const quoted = (stderr?.trim() || stdout?.trim())?.slice(-2000)
  return [
    ["stdout", stdout],
    ["stderr", stderr],
    ["failure", quoted ? reason?.replace(`: ${quoted}`, ".") : reason],
  ]
}

export async function* readLogs(
  ledger: LedgerService,
  runId: string,
  options: Pick<FollowOptions, "follow" | "signal">,
): AsyncGenerator<LogEntry, void> {
  const { store } = ledger.committer
  const known = new Map((await store.beadsOfRuns([runId])).map((bead) => [bead.id, bead]))
  const closed = async ({ beadId, at }: RunEventRecord): Promise<Bead | undefined> =>
    (known.get(beadId)?.closedAt ?? 0) >= at.getTime()
      ? known.get(beadId)
      : (await store.beads([beadId])).find(({ id }) => id === beadId)
  const types = [EventType.stepLog, EventType.checkRan, EventType.beadClosed]
  for await (const event of followRun(ledger, runId, { ...options, types })) {
    const { type, at, step = "", payload } = event
    const said: Array<Said> =
      type === EventType.beadClosed
        ? saidOnClosing(await closed(event), event)
        : type === EventType.stepLog
          ? [["log", payload["message"]]]
          : [
              ["check", payload["stdout"]],
              ["check", payload["stderr"]],
            ]
    for (const [source, message] of said)
      if (typeof message === "string" && message !== "") yield { at, step, source, message }
  }
}
