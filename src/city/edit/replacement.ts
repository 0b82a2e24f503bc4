// A file's next content, written beside it, so that after a crash the file is whole.
import * as fs from "node:fs"
import { dirname } from "node:path"

const flush = (path: string): void => {
  const descriptor = fs.openSync(path, "r")
  try {
    fs.fsyncSync(descriptor)
  } finally {
    fs.closeSync(descriptor)
  }
}

export class Replacement {
  private readonly old: fs.Stats | undefined
  private readonly target: string
  private readonly draft: string
  private readonly descriptor: number

  /** A link stays a link, and a file keeps its mode and owner. `mode` is for a new file. */
  constructor(file: string, mode?: number) {
    this.old = fs.statSync(file, { throwIfNoEntry: false })
    this.target = this.old ? fs.realpathSync(file) : file
    this.draft = `${this.target}.${process.pid}.tmp`
    this.descriptor = fs.openSync(this.draft, "w", this.old ? 0o600 : mode)
  }

  write(text: string): void {
    fs.writeFileSync(this.descriptor, text)
  }

  /** Call it once all is written. */
  seal(): void {
    if (this.old && process.getuid?.() === 0) fs.fchownSync(this.descriptor, this.old.uid, this.old.gid)
    if (this.old) fs.fchmodSync(this.descriptor, this.old.mode)
    fs.fsyncSync(this.descriptor)
  }

  replace(): void {
    fs.renameSync(this.draft, this.target)
    flush(dirname(this.target))
  }

  /** Call it in any case. */
  close(): void {
    fs.closeSync(this.descriptor)
    fs.rmSync(this.draft, { force: true })
  }
}
