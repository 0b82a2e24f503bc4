import { Key, type Metadata } from "../../base/keys.ts"
import { merge } from "../bead.ts"
import type { Result } from "./claim.ts"

const MESSAGE_CHARS = 8192

/** Text that is safe to keep on a bead and to pass in an environment. Too long a text loses its middle. */
export const clip = (text: string, most = MESSAGE_CHARS): string => {
  const kept = text.length <= most ? text : `${text.slice(0, most / 4)}\n[…]\n${text.slice(-(most * 3) / 4)}`
  return Buffer.from(kept.replaceAll("\0", "\uFFFD")).toString()
}

export const passed = (output: string | undefined, more?: Metadata): Result => ({
  kind: "work",
  metadata: merge(more, { [Key.outcome]: "pass" }, output !== undefined && { [Key.outputJson]: output }),
})

export const failed = (failureClass: "hard" | "transient", reason: string, more?: Metadata): Result => ({
  kind: "work",
  metadata: { ...more, [Key.outcome]: "fail", [Key.failureClass]: failureClass, [Key.failureReason]: clip(reason) },
})
