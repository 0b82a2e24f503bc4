// The record of a session: a private folder for its incarnation, and a link to that from its name.
import { execFile } from "node:child_process"
import { randomUUID } from "node:crypto"
import { closeSync, mkdirSync, openSync, readdirSync, readlinkSync, rmSync, symlinkSync } from "node:fs"
import { join } from "node:path"
import { promisify } from "node:util"
import { Refusal } from "../../base/errors.ts"
import type { Session } from "../../city/runtime/service.ts"
import { codeOf, ifPresent } from "./fifo.ts"

const PIPES = ["starting", "alive", "input"] as const
const LINK = ".session"

export interface Slot extends Session {
  readonly file: (name: (typeof PIPES)[number] | "launch" | "output" | "code" | "leader" | "detached") => string
}

const slotAt = (root: string, name: string, incarnation: string): Slot => ({
  name,
  incarnation,
  file: (file) => join(root, incarnation, file),
})

export const slotNamed = (root: string, name: string): Slot | undefined => {
  if (!/^\w[\w-]{0,199}$/.test(name))
    throw new Refusal(
      "invalid_argument",
      `${JSON.stringify(name)} cannot name a session. Use up to 200 letters, digits, _ and -.`,
    )
  const incarnation = ifPresent(() => readlinkSync(join(root, name + LINK)))
  return incarnation === undefined ? undefined : slotAt(root, name, incarnation)
}

export const allSlots = (root: string): Array<Slot> =>
  (ifPresent(() => readdirSync(root)) ?? [])
    .sort()
    .flatMap((entry) => (entry.endsWith(LINK) && slotNamed(root, entry.slice(0, -LINK.length))) || [])

export const forget = (root: string, { name, incarnation }: Slot): void => {
  if (slotNamed(root, name)?.incarnation === incarnation) rmSync(join(root, name + LINK), { force: true })
  rmSync(join(root, incarnation), { recursive: true, force: true })
}

/** Takes a free name, and holds its `starting` pipe while `start` runs. */
export const claiming = async <A>(root: string, name: string, start: (slot: Slot) => Promise<A>): Promise<A> => {
  const slot = slotAt(root, name, randomUUID())
  mkdirSync(join(root, slot.incarnation), { recursive: true, mode: 0o700 })
  let held: number | undefined
  try {
    await promisify(execFile)("mkfifo", ["-m", "600", ...PIPES.map(slot.file)])
    held = openSync(slot.file("starting"), "r+")
    symlinkSync(slot.incarnation, join(root, name + LINK))
  } catch (error) {
    if (held !== undefined) closeSync(held)
    forget(root, slot)
    throw codeOf(error) === "EEXIST" ? new Refusal("conflict", `another process has just started "${name}".`) : error
  }
  return start(slot).finally(() => closeSync(held))
}
