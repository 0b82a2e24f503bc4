// What an agent's screen says of it.
import { messageOf } from "../../base/errors.ts"
import type { Section } from "../config/section.ts"
import type { Settings } from "../config/settings.ts"
import { conventionsOf } from "../providers/conventions.ts"
import type { Dialogs } from "../runtime/service.ts"
import type { Harness } from "./harness.ts"

export type Reading =
  { readonly kind: "ready" | "busy" | "unknown" } | { readonly kind: "blocked"; readonly reason: string }

export interface Screen {
  readonly receipt: RegExp | undefined
  readonly readyDelayMs: number
  /** Whether `ready` can be seen at all. */
  readonly hasPrompt: boolean
  readonly read: (text: string) => Reading
}

/** What has scrolled further up than this is history. */
const LINES = 40

const patternAt = (section: Section | undefined, key: string): RegExp | undefined => {
  const text = section?.text(key)
  if (!section || !text) return undefined
  try {
    return new RegExp(text, "mu")
  } catch (error) {
    return section.fail(key, `is not a regular expression: ${messageOf(error).replace(/^.*: /s, "")}`)
  }
}

const startingWith = (prefix: string): RegExp => {
  const literal = prefix.trimEnd().replaceAll(/[$()*+.?[\\\]^{|}]/g, "\\$&")
  return new RegExp(`^[ │┃]*${literal}${prefix.endsWith(" ") ? "(?: |$)" : ""}`, "mu")
}

export const screenFrom = (settings: Settings): Screen => {
  const pattern = (key: string): RegExp | undefined => patternAt(settings.setter(key), key)
  // Whichever of the two is set nearer to the agent counts.
  const nearest = settings.layers.findLast((layer) => layer.has("ready_pattern") || layer.has("ready_prompt_prefix"))
  const prefix = nearest?.text("ready_prompt_prefix")
  const ready = patternAt(nearest, "ready_pattern") ?? (prefix?.trim() ? startingWith(prefix) : undefined)
  const busy = pattern("busy_pattern")
  const blocks = [...settings.entries("blocked_patterns")].map(
    ([name, table]) => [name, patternAt(table, name)] as const,
  )
  return {
    receipt: pattern("receipt_pattern"),
    readyDelayMs: settings.integer("ready_delay_ms") ?? 0,
    hasPrompt: ready !== undefined,
    read: (output) => {
      const lines = output.replaceAll("\u00a0", " ").trimEnd().split(/\r?\n/)
      const text = lines
        .slice(-LINES)
        .map((line) => line.trimEnd())
        .join("\n")
      const blocked = blocks.find(([, shown]) => shown?.test(text))
      if (blocked) return { kind: "blocked", reason: blocked[0] }
      return { kind: busy?.test(text) ? "busy" : ready?.test(text) ? "ready" : "unknown" }
    },
  }
}

/** Says yes to trust dialogs, and to no others, if the config says so itself. It also waits for a resumed conversation. */
export const dialogsOf = ({ provider, settings }: Harness, screen: Screen, resumes: boolean): Dialogs | undefined => {
  const conventions = conventionsOf(provider?.family)
  const trusting = settings.boolean("accept_startup_dialogs") ? conventions.trusting : undefined
  const awaited = resumes ? conventions.resumed : undefined
  if (!trusting && !awaited) return undefined
  return (text) => {
    const reading = screen.read(text)
    if (reading.kind !== "blocked") return reading.kind === "unknown" || awaited?.test(text) === false ? "wait" : "done"
    return trusting && reading.reason === "trust" ? { press: trusting.test(text) ? "Enter" : "Down" } : "done"
  }
}
