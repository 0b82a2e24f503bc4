// Runs that this process has just started, and whose first steps are in the queue. Its own worker is likely to take
// them soon, so they are worth more in memory than the cost of reading them back.
import { ALARM_TASK } from "../../queue/queue.ts"
import type { Changes } from "../store.ts"
import type { Memory } from "./memory.ts"

export const NEWCOMER_MS = 5000

/** In beads, with each kilobyte of input counted as one. */
const ROOM = 25_000

export class Newcomers {
  private readonly runs = new Map<string, { readonly since: number; readonly size: number }>()
  private used = 0

  add({ runs, enqueued, at }: Changes, memory: Memory): void {
    if (runs.length === 0 || enqueued.length === 0) return
    const queued = new Set(enqueued.flatMap(({ task, family }) => (task === ALARM_TASK ? [] : family)))
    for (const { id, input } of runs) {
      const size = (memory.units.get(id)?.nodes.length ?? 0) + (input?.length ?? 0) / 1024
      if (!queued.has(id) || this.runs.has(id) || this.used + size > ROOM) continue
      this.runs.set(id, { since: at, size })
      this.used += size
    }
  }

  has(id: string): boolean {
    return this.runs.has(id)
  }

  drop(test: (id: string, since: number) => boolean): void {
    for (const [id, { since, size }] of this.runs) if (test(id, since) && this.runs.delete(id)) this.used -= size
  }
}
