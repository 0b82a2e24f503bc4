// What commands, the supervisor and its cities' threads say to each other.
import type { Diagnostic } from "../../base/diagnostic.ts"
import { type GcError, InvalidInput, Refusal, type RefusalCode, StoreError, messageOf } from "../../base/errors.ts"
import type { Variables } from "./environment.ts"
import type { Registration } from "./registry.ts"

export interface CityState extends Registration {
  readonly state: "starting" | "running" | "failed" | "stopping"
  /** Why it last failed. */
  readonly error?: string | undefined
  /** When a failed city is next tried, in milliseconds since 1970. */
  readonly retryAt?: number | undefined
}

export interface Reloaded {
  readonly outcome: "accepted" | "applied" | "no_change"
  readonly revision?: string
}

/** The variables that each city was started with, by its path. */
export type Handover = Readonly<Record<string, Variables>>

/** Other versions of gc use `status`, `handover` and `wait` to replace a supervisor, so those three must not change. */
export interface Calls {
  status(request: object): { pid: number; build: string; managed: boolean; stopping: boolean; cities: Array<CityState> }
  /** Ends the supervisor, if it has this pid, and leaves the sessions for the next. */
  handover(request: { pid: number }): Handover
  /** Not answered by the supervisor with this pid, so the connection ends when that does. */
  wait(request: { pid: number }): object
  /** Ends the sessions, and then the supervisor. If it is to wait, it says which may not have ended. */
  shutdown(request: { wait: boolean }): Array<string>
  /** Brings what is served in line with the registry, and gives the errors of its cities. */
  reconcile(request: object): Array<string>
  start(request: Registration & { env: Variables | undefined; restart: boolean }): { hasOtherPath: boolean }
  /** `stopped` is false if the city was not running here, which leaves its sessions to the caller. */
  stop(request: { path: string; graceMs: number | undefined }): { stopped: boolean }
  reload(request: { path: string; soft: boolean; wait: boolean }): Reloaded
}

export type Request<Name extends keyof Calls> = Parameters<Calls[Name]>[0]
export type Answer<Name extends keyof Calls> = ReturnType<Calls[Name]>
export type Handlers = { readonly [Name in keyof Calls]: (request: Request<Name>) => Promise<Answer<Name>> }

export interface Failure {
  readonly message: string
  readonly code?: RefusalCode
  readonly diagnostics?: ReadonlyArray<Diagnostic>
}

export type Reply<A = unknown> = { readonly value: A } | { readonly failure: Failure }

export const failureOf = (error: unknown): Failure => {
  const message = messageOf(error)
  if (error instanceof InvalidInput) return { message, diagnostics: error.diagnostics }
  if (error instanceof StoreError) return { message }
  return { message, code: error instanceof Refusal ? error.code : "conflict" }
}

const errorOf = ({ message, code, diagnostics }: Failure): GcError =>
  diagnostics ? new InvalidInput(diagnostics) : code ? new Refusal(code, message) : new StoreError(message)

export const valueOf = <A>(reply: Reply<A>): A => {
  if ("failure" in reply) throw errorOf(reply.failure)
  return reply.value
}

/** To a city's thread. It answers its start, and then each of these in turn. */
export type Order =
  | { readonly kind: "reload"; readonly soft: boolean }
  | { readonly kind: "stop"; readonly graceMs: number | undefined }
  | { readonly kind: "leave" }

export type Report = Reply | { readonly log: string }
