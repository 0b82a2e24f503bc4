import type { Delivery, SessionSpec } from "../../city/runtime/service.ts"
import type { Slot } from "./slots.ts"

export interface Sending {
  readonly receipt: RegExp | undefined
  readonly timeoutMs: number
  readonly signal: AbortSignal
}

/** What differs between runtimes. Names, incarnations, turns and deadlines are seen to in `runtime.ts`. */
export interface Driver {
  /** Gives warnings. */
  launch(slot: Slot, spec: SessionSpec, signal: AbortSignal): Promise<ReadonlyArray<string>>
  /** Rejects if it cannot tell. There is no slot for a name that was not started here. */
  isRunning(name: string, slot: Slot | undefined): Promise<boolean>
  exited(slot: Slot, signal: AbortSignal): Promise<number | undefined>
  send(slot: Slot, text: string, sending: Sending): Promise<Delivery>
  peek(slot: Slot, lines: number): Promise<string>
  lastActivity(slot: Slot): Promise<Date | undefined>
  interrupt(slot: Slot): Promise<void>
  /** The command that attaches a terminal. */
  attachment?(slot: Slot): readonly [string, ...ReadonlyArray<string>]
  switchTerminals?(from: Slot, to: Slot): Promise<number>
  end(slot: Slot, graceMs: number): Promise<void>
  shutdown?(): Promise<void>
  /** When the layer is released. */
  close?(): Promise<void>
}
