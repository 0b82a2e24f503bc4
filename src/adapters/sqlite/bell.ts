// SQLite cannot tell one connection of another's commit. So each writer touches a file, and waiters watch that file.
import { closeSync, constants, openSync, watch, writeSync } from "node:fs"

export class Bell {
  private readonly path: string
  private descriptor: number | undefined

  constructor(store: string) {
    this.path = `${store}-bell`
  }

  /** The commit is durable already, so a bell that cannot be rung is no failure: waiters' sweeps will find it. */
  ring(): void {
    try {
      writeSync(this.open(), "!", 0)
    } catch {}
  }

  listen(listener: () => void): () => void {
    this.open()
    const watcher = watch(this.path, listener).on("error", listener)
    return () => watcher.close()
  }

  close(): void {
    if (this.descriptor !== undefined) closeSync(this.descriptor)
    this.descriptor = undefined
  }

  private open(): number {
    return (this.descriptor ??= openSync(this.path, constants.O_WRONLY | constants.O_CREAT))
  }
}
