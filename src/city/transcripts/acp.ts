// The journal that the ACP runtime keeps of a session, with usage under the protocol's own names.
import { existsSync } from "node:fs"
import { join } from "node:path"
import { countOf, type Entry, type Format, rowOf, textOf, timeOf } from "./format.ts"

export const acp: Format = {
  find: ({ root, conversation }) => ({
    main: [join(root, `${conversation}.jsonl`)].filter(existsSync),
    subagents: [],
    directories: [root],
  }),
  entry: (row) =>
    row["role"] ? { at: timeOf(row), role: row["role"] as Entry["role"], text: textOf(row["text"]) } : undefined,
  call: (row) => {
    if (row["role"]) return undefined
    const used = (key: string): number => countOf(rowOf(row["usage"])[key])
    return {
      id: textOf(row["id"]),
      at: timeOf(row),
      model: "",
      input: used("inputTokens"),
      output: used("outputTokens") + used("thoughtTokens"),
      cacheRead: used("cachedReadTokens"),
      cacheCreation: used("cachedWriteTokens"),
      usd: typeof row["usd"] === "number" ? row["usd"] : undefined,
    }
  },
}
