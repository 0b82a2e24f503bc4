// The one connection to a server that stays open. It holds this process's locks, so they go when the process does.
import { backoff } from "../../queue/backoff.ts"
import type { Locks } from "./database.ts"
import { RECONNECT_BACKOFF } from "./resilient.ts"

export interface Line {
  /** Fails if another session has the lock, as this process's last one may for a moment. */
  lock(name: string): Promise<void>
  unlock(name: string): Promise<void>
  close(): Promise<void>
}

export class Sentinel {
  private readonly connect: (lost: () => void) => Promise<Line>
  private readonly locks = new Map<string, (held: boolean) => void>()
  private line: Promise<Line> | undefined
  private listening = false
  private failures = 0
  private retry: NodeJS.Timeout | undefined
  private closed = false

  constructor(connect: Sentinel["connect"]) {
    this.connect = connect
  }

  readonly hold: Locks["hold"] = async (name, changed) => {
    await (await this.open()).lock(name)
    this.locks.set(name, changed)
    return async () => {
      this.locks.delete(name)
      // If the connection is gone, so is the lock.
      await this.line?.then((line) => line.unlock(name)).catch(() => {})
    }
  }

  /** Keeps the connection up from now on, with or without a lock. */
  listen(): void {
    this.listening = true
    this.open().catch(() => {})
  }

  async close(): Promise<void> {
    this.closed = true
    clearTimeout(this.retry)
    await this.line?.then((line) => line.close()).catch(() => {})
  }

  private open(): Promise<Line> {
    if (this.line) return this.line
    let established = false
    const lost = (): void => {
      if (this.line !== opening) return
      this.line = undefined
      if (established) for (const changed of this.locks.values()) changed(false)
      connecting.then((line) => line.close()).catch(() => {})
      if (this.closed || (!this.listening && this.locks.size === 0)) return
      clearTimeout(this.retry)
      this.retry = setTimeout(
        () => void this.open().catch(() => {}),
        backoff(RECONNECT_BACKOFF, ++this.failures, String(process.pid)),
      )
    }
    const connecting = this.connect(lost)
    const opening: Promise<Line> = connecting.then(async (line) => {
      for (const [name, changed] of this.locks) await line.lock(name).then(() => changed(true))
      established = true
      this.failures = 0
      return line
    })
    opening.catch(lost)
    return (this.line = opening)
  }
}
