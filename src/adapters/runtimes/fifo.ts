// A named pipe that a process holds open for writing tells any other whether it lives, and wakes them when it dies.
// Unlike a process id it cannot come to mean someone else, and unlike a socket its path may be of any length.
import { once } from "node:events"
import { closeSync, constants, openSync, readSync } from "node:fs"
import { Socket } from "node:net"

export const codeOf = (error: unknown): string | undefined => (error as NodeJS.ErrnoException).code

/** Undefined if the file is not there. Any other failure is thrown, since it says nothing about that. */
export const ifPresent = <A>(read: () => A): A | undefined => {
  try {
    return read()
  } catch (error) {
    if (codeOf(error) === "ENOENT") return undefined
    throw error
  }
}

const openIfHeld = (path: string): number | undefined => {
  const fd = ifPresent(() => openSync(path, constants.O_RDONLY | constants.O_NONBLOCK))
  if (fd === undefined) return undefined
  try {
    // Nothing is ever written, so this either finds the end or would block.
    readSync(fd, Buffer.alloc(1))
  } catch (error) {
    if (codeOf(error) === "EAGAIN") return fd
    closeSync(fd)
    throw error
  }
  closeSync(fd)
  return undefined
}

export const isHeld = (path: string): boolean => {
  const fd = openIfHeld(path)
  if (fd !== undefined) closeSync(fd)
  return fd !== undefined
}

export const released = async (path: string, signal: AbortSignal): Promise<void> => {
  const fd = openIfHeld(path)
  if (fd === undefined) return
  const pipe = new Socket({ fd, readable: true, writable: false })
  await once(pipe.resume(), "end", { signal }).finally(() => pipe.destroy())
}
