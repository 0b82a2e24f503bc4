// An error on its way from one process to another.
import { inspect } from "node:util"

export interface Thrown {
  readonly name: string
  readonly message: string
  readonly stack?: string | undefined
  readonly code?: string | number | undefined
  readonly cause?: Thrown | undefined
}

const DEEPEST_CAUSE = 5

/** Whatever was thrown, as plain data. Even reading it may throw. */
export const recordThrown = (thrown: unknown, clip: (text: string) => string, depth = 0): Thrown => {
  try {
    if (!(thrown instanceof Error))
      return { name: "Error", message: clip(typeof thrown === "string" ? thrown : inspect(thrown)) }
    const { name, message, stack, cause, code } = thrown as Error & { readonly code?: unknown }
    return {
      name: clip(String(name)),
      message: clip(String(message || name)),
      stack: stack === undefined ? undefined : clip(String(stack)),
      code: typeof code === "string" ? clip(code) : Number.isFinite(code) ? (code as number) : undefined,
      cause: cause === undefined || depth === DEEPEST_CAUSE ? undefined : recordThrown(cause, clip, depth + 1),
    }
  } catch {
    return { name: "Error", message: "The handler threw a value that cannot be shown." }
  }
}

export const reviveThrown = ({ name, message, stack, code, cause }: Thrown): Error => {
  const error = new Error(message, cause && { cause: reviveThrown(cause) })
  Object.defineProperty(error, "name", { value: name, writable: true, configurable: true })
  return Object.assign(error, { stack: stack ?? `${name}: ${message}` }, code !== undefined && { code })
}
