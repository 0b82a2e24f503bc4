import type { City } from "../config/city.ts"
import { Settings } from "../config/settings.ts"

export type Sink = { readonly kind: "local" | "discard" } | { readonly kind: "exec"; readonly program: string }

export const sinkOf = ({ files }: City): Sink => {
  const table = new Settings(files).within("usage").setter("provider")
  const provider = table?.text("provider")?.trim() || "local"
  if (provider === "local") return { kind: "local" }
  if (provider === "discard" || provider === "fake") return { kind: "discard" }
  const program = /^exec:\s*(.+)/.exec(provider)?.[1]
  if (!program) return table!.fail("provider", `must be "local", "discard" or "exec:<program>", not "${provider}"`)
  return { kind: "exec", program: program.includes("/") ? table!.resolvePath(program) : program }
}
