// What would make a report mislead if it went unsaid.
import { statfsSync } from "node:fs"
import { tmpdir } from "node:os"

const TMPFS_MAGIC = 0x01021994

export const caveatsOf = ({ size, delayMs }) =>
  [
    size < 1 && `Workloads are ${size} of their stated size. The targets are for the full size.`,
    delayMs > 0 && `Every round trip has ${delayMs} ms added. The targets are for no added delay.`,
    statfsSync(tmpdir()).type === TMPFS_MAGIC &&
      `${tmpdir()} is in memory, where an fsync is free. Set TMPDIR to a disk.`,
    process.env.DATABASE_URL && "DATABASE_URL is set. The durability of that server is as it is configured.",
  ].filter(Boolean)
