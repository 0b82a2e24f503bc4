// Where agents run. A runtime knows processes and terminals, and nothing of beads, pools or providers.
import * as Context from "effect/Context"
import * as Data from "effect/Data"
import type * as Effect from "effect/Effect"
import type { Refusal } from "../../base/errors.ts"

/** The runtime failed or did not answer. This never means that a session has ended. */
export class RuntimeError extends Data.TaggedError("RuntimeError")<{ readonly message: string }> {
  constructor(message: string) {
    super({ message })
  }
}

type Pairs = Array<{ name: string; value: string }>
export type AcpServer =
  | { name: string; command: string; args: Array<string>; env: Pairs }
  | { type: "http"; name: string; url: string; headers: Pairs }

/** What to do about a screen. `press` is a key as tmux names it. */
export type Dialogs = (screen: string) => "done" | "wait" | { readonly press: string }

export type SessionSpec = ({ readonly argv: ReadonlyArray<string> } | { readonly command: string }) & {
  readonly cwd: string
  /** The whole environment. */
  readonly env: Readonly<Record<string, string | undefined>>
  /** Shell commands. One that fails `before` fails the start, and one that fails `after` is a warning. */
  readonly setup?: {
    readonly before?: ReadonlyArray<string>
    readonly after?: ReadonlyArray<string>
    /** Variables for these commands alone. */
    readonly env?: Readonly<Record<string, string | undefined>>
    /** For each command. */
    readonly timeoutMs?: number | undefined
    /** How long each may go without printing. */
    readonly silenceMs?: number | undefined
  }
  /**
   * Furnishes `cwd` after `setup.before`, and gives warnings. A runtime program runs that setup itself, so there this
   * comes first, and may not create a directory that the setup might.
   */
  readonly prepare?: (options: { readonly mayCreate: boolean }) => Promise<ReadonlyArray<string>>
  /** By default a session can be attached to, and its mouse is off. */
  readonly terminal?: {
    readonly attach?: boolean
    readonly mouse?: boolean
    /** For tmux, whose start then lasts until this has said `done` for a moment. */
    readonly dialogs?: Dialogs | undefined
  }
  readonly acp?: {
    readonly mcpServers?: ReadonlyArray<AcpServer>
    /** A file to which its messages and its usage are added. */
    readonly journal?: string
    /** True lets the agent use a tool. Otherwise the runtime's own `permit` is asked. */
    readonly permit?: (toolCall: { readonly kind?: string | null; readonly rawInput?: unknown }) => boolean
  }
  /** For the whole start, with its setup. Two minutes by default. */
  readonly timeoutMs?: number
}

/** One life of a name. What is asked of an earlier life never reaches a later one. */
export interface Session {
  readonly name: string
  readonly incarnation: string
}

export type Observation =
  | { readonly state: "running"; readonly incarnation: string }
  | { readonly state: "gone" }
  | { readonly state: "unknown"; readonly reason: string }

/** Text that is unconfirmed may well have arrived, so sending it again may double it. */
export type Delivery = { readonly confirmed: true } | { readonly confirmed: false; readonly reason: string }

export interface SendOptions {
  /** What the agent shows on taking a message. A terminal or a pipe has no other way to confirm one. */
  readonly receipt?: RegExp
  /** For each wait: for the agent to take the text, and for its receipt. Ten seconds by default. */
  readonly timeoutMs?: number
}

type Outcome<A> = Effect.Effect<A, Refusal | RuntimeError>

export interface RuntimeService {
  /** Refused while the name is running or unknown. If it fails or is interrupted, nothing is left running. */
  start(name: string, spec: SessionSpec): Outcome<Session & { readonly warnings: ReadonlyArray<string> }>
  observe(name: string): Effect.Effect<Observation>
  /** Every session that was started and not yet stopped, by any process. Using one is all that adopting it takes. */
  readonly list: Outcome<ReadonlyArray<Session & Observation>>
  /** Waits for the session to end, and gives its exit code where that is known. */
  exited(session: Session): Outcome<number | undefined>
  send(session: Session, text: string, options?: SendOptions): Outcome<Delivery>
  /** The last lines of output, also of a session that has ended and is not yet stopped. Secrets are not hidden. */
  peek(session: Session, lines: number): Outcome<string>
  lastActivity(session: Session): Outcome<Date | undefined>
  /** As Ctrl-C would. */
  interrupt(session: Session): Outcome<void>
  /** Gives this process's terminal to the session until the user detaches. */
  attach(session: Session): Outcome<void>
  /** Moves the terminals that are attached to one session to another, and gives how many there were. */
  switchTerminals(from: Session, to: Session): Outcome<number>
  /** Ends all of the session's processes and forgets it. The grace between TERM and KILL is 5 s by default. */
  stop(session: Session, graceMs?: number): Outcome<void>
  /** Stops every session, and then the tmux server if there is one. */
  shutdown(graceMs?: number): Outcome<void>
}

export class Runtime extends Context.Tag("gascity/Runtime")<Runtime, RuntimeService>() {}

export interface AcpSettings {
  readonly handshakeMs?: number | undefined
  /** Answers an agent that asks before it uses a tool. Without this, the answer is no. */
  readonly permit?: (session: Session, toolCall: { readonly title?: string | null }) => boolean | Promise<boolean>
}

export type RuntimeChoice = {
  /** Private to this runtime, which keeps its records there. */ readonly directory: string
} & (
  | {
      readonly kind: "tmux"
      readonly program?: string
      /** A second path to its socket, as a link. */
      readonly link?: string | undefined
    }
  | { readonly kind: "subprocess" }
  | { readonly kind: "exec"; readonly program: string }
  | ({ readonly kind: "acp" } & AcpSettings)
)
