// The Runtime Provider Protocol: a program is run once for each operation, and exits 2 for one that it lacks.
import * as Schema from "effect/Schema"
import { RuntimeError } from "./service.ts"

export interface Reply {
  readonly operation: string
  readonly code: number
  readonly stdout: string
  readonly stderr: string
}

export interface CallOptions {
  readonly input?: string
  /** Added to this process's own. */
  readonly env?: Readonly<Record<string, string>>
  readonly signal?: AbortSignal
}

/** Rejects if the program cannot be started or does not end in time. */
export type Script = (words: readonly [string, ...ReadonlyArray<string>], options?: CallOptions) => Promise<Reply>

export const isAbsent = ({ code }: Reply): boolean => code === 2

/** The output of an operation that had to succeed. */
export const outputOf = (reply: Reply): string => {
  const { operation, code, stdout, stderr } = reply
  if (code === 0) return stdout.trimEnd()
  const why = isAbsent(reply) ? "is not implemented (exit 2)" : `exited ${code}: ${stderr.trim() || "no message"}`
  throw new RuntimeError(`${operation} ${why}`)
}

const unexpected = (reply: Reply, wanted: string): never => {
  throw new RuntimeError(`${reply.operation} printed ${JSON.stringify(outputOf(reply).slice(0, 200))}, not ${wanted}`)
}

export const truthOf = (reply: Reply): boolean => {
  const word = outputOf(reply).trim()
  return word === "true" || (word !== "false" && unexpected(reply, "true or false"))
}

export const timeOf = (reply: Reply): Date | undefined => {
  const text = outputOf(reply).trim()
  if (!text) return undefined
  const isTime = /^\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)$/.test(text) && !Number.isNaN(Date.parse(text))
  return isTime ? new Date(text) : unexpected(reply, "an RFC 3339 time")
}

export interface Handshake {
  readonly version: number
  readonly capabilities: ReadonlyArray<string>
}

export const NO_HANDSHAKE: Handshake = { version: 0, capabilities: [] }

const decodeHandshake = Schema.decodeUnknownOption(
  Schema.parseJson(
    Schema.Struct({
      version: Schema.optionalWith(Schema.NonNegativeInt, { default: () => 0 }),
      capabilities: Schema.optionalWith(Schema.Array(Schema.String), { default: () => [], nullable: true }),
    }),
  ),
)

export const handshakeOf = (reply: Reply): Handshake => {
  if (isAbsent(reply) || !outputOf(reply)) return NO_HANDSHAKE
  const decoded = decodeHandshake(reply.stdout)
  return decoded._tag === "Some" ? decoded.value : unexpected(reply, 'JSON such as {"version":0,"capabilities":[]}')
}
