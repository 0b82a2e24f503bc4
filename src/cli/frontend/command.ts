import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { GcError } from "../../base/errors.ts"
import type { Argument } from "./argument.ts"
import * as flag from "./flag.ts"

/** The flags that every command takes. */
export const GLOBAL_FLAGS = {
  city: flag.text("--city PATH", "The city to use (default: $GC_CITY, or the one around this directory)"),
  rig: flag.text("--rig NAME", "The rig to use (default: $GC_RIG, or the one around this directory)"),
  store: flag.text("--store URL", "The store to use: a URL, or a file (default: $GC_STORE_URL, or the city's)"),
  help: flag.boolean("-h, --help", "Show help"),
}

export class Globals extends Context.Tag("gascity/Globals")<
  Globals,
  { readonly city: string | undefined; readonly rig: string | undefined; readonly store: string | undefined }
>() {}

/** What a command does. It may succeed with an exit code, for an answer of "no" that is not an error. */
export type Action = Effect.Effect<number | void, GcError, Globals | Scope.Scope>

export type Flags = Readonly<Record<string, flag.Flag<unknown>>>
export type Arguments = Readonly<Record<string, Argument<unknown>>>

/** The values of a set of flags and arguments, under the same keys. */
export type Values<Declared> = {
  readonly [K in keyof Declared]: Declared[K] extends flag.Flag<infer A> | Argument<infer A> ? A : never
}

interface Declaration<A extends Arguments, F extends Flags> {
  /** One line, without a full stop. */
  readonly summary: string
  /** A short paragraph, wrapped by hand. */
  readonly details?: string
  readonly examples?: ReadonlyArray<string>
  /** In the order in which they are typed. */
  readonly args?: A
  readonly flags?: F
  /** Loaded on demand, so that a command does not pay for its neighbours. */
  readonly subcommands?: Readonly<Record<string, () => Promise<Command>>>
  /** Those of its subcommands that help leaves out: other spellings of the rest. */
  readonly hidden?: ReadonlyArray<string>
  /** Whether it handles signals itself, and so is never interrupted. */
  readonly ownsSignals?: boolean
  /** Absent in a group that only holds other commands. */
  run?(this: void, input: Values<A> & Values<F>): Action
}

export type Command = Declaration<Arguments, Flags>

/** Declares a command. Parsing, help and suggestions all come from this. */
export const command = <A extends Arguments = Record<never, never>, F extends Flags = Record<never, never>>(
  declaration: Declaration<A, F>,
): Command => declaration
