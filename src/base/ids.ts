import { createHash } from "node:crypto"

const random = (length: number): string =>
  Math.floor(Math.random() * 36 ** length)
    .toString(36)
    .padStart(length, "0")

/** Short enough to type, so the caller must check that it is free. */
export const shortId = (prefix: string): string => `${prefix}-${random(5)}`

/** Unique without a check. Later ids sort later, which keeps new rows together in an index. */
export const orderedId = (prefix: string): string => `${prefix}-${Date.now().toString(36).padStart(9, "0")}${random(9)}`

export const sha256 = (text: string): string => createHash("sha256").update(text).digest("hex")

/** The same parts always give the same id. */
export const derivedId = (prefix: string, ...parts: ReadonlyArray<string>): string =>
  `${prefix}-${sha256(JSON.stringify(parts)).slice(0, 28)}`

let lastSerial = 0

/** Rises with every call and with time: the order in which beads were made. */
export const nextSerial = (now: number): number => (lastSerial = Math.max(lastSerial + 1, now * 1000))

/** In [0, 1), and always the same for one text. */
export const scatter = (text: string): number => {
  let hash = 0x811c9dc5
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193)
  return (Math.imul(hash, 0x9e3779b1) >>> 0) / 2 ** 32
}
