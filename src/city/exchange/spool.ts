// Batches of plain data, put by on disk so that memory does not grow with an import.
import { randomUUID } from "node:crypto"
import { closeSync, openSync, readSync, unlinkSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { messageOf, StoreError } from "../../base/errors.ts"

/** A batch is one commit. These bound its memory, and how long it keeps other writers waiting. */
const MOST_ITEMS = 5000
const MOST_CHARACTERS = 2 ** 22

const onDisk = <A>(act: () => A): A => {
  try {
    return act()
  } catch (error) {
    throw new StoreError(`cannot keep a working copy in ${tmpdir()}: ${messageOf(error)}`, error)
  }
}

export class Spool<A> {
  private readonly descriptor: number
  private readonly sizes: Array<number> = []
  private items: Array<string> = []
  private characters = 0

  constructor() {
    const path = join(tmpdir(), `gc-import-${randomUUID()}`)
    this.descriptor = onDisk(() => openSync(path, "wx+", 0o600))
    // With no name, it goes with the process however that ends.
    unlinkSync(path)
  }

  add(item: A): void {
    const text = JSON.stringify(item)
    this.items.push(text)
    if ((this.characters += text.length) > MOST_CHARACTERS || this.items.length === MOST_ITEMS) this.flush()
  }

  *batches(): Iterable<Array<A>> {
    this.flush()
    let position = 0
    for (const size of this.sizes) {
      const bytes = Buffer.allocUnsafe(size)
      position += onDisk(() => readSync(this.descriptor, bytes, 0, size, position))
      yield JSON.parse(bytes.toString()) as Array<A>
    }
  }

  close(): void {
    closeSync(this.descriptor)
  }

  private flush(): void {
    if (this.items.length === 0) return
    const bytes = Buffer.from(`[${this.items.join(",")}]`)
    onDisk(() => writeFileSync(this.descriptor, bytes))
    this.sizes.push(bytes.length)
    ;[this.items, this.characters] = [[], 0]
  }
}
