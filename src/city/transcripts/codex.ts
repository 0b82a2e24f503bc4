// Codex writes running totals, and writes the same ones again when only its rate limits have changed.
import { join } from "node:path"
import { contentOf, countOf, type Format, listed, rowOf, textOf, timeOf, toolCall } from "./format.ts"

const twoDigits = (number: number): string => String(number).padStart(2, "0")

/** A conversation's id is a UUID of version 7, which begins with its time. */
const dayOf = (conversation: string): string => {
  const day = new Date(Number.parseInt(conversation.replace("-", "").slice(0, 12), 16))
  return join(String(day.getFullYear()), twoDigits(day.getMonth() + 1), twoDigits(day.getDate()))
}

export const codex: Format = {
  find: ({ root, conversation }) => {
    const sessions = join(root, "sessions")
    const expected = join(sessions, dayOf(conversation))
    const filesIn = (day: string) => listed(day, (name) => name.endsWith(`-${conversation}.jsonl`))
    const near = filesIn(expected)
    const days = () => listed(sessions).flatMap((year) => listed(year).flatMap((month) => listed(month)))
    return { main: near.length > 0 ? near : days().flatMap(filesIn), subagents: [], directories: [expected] }
  },
  entry: (row) => {
    const [at, item] = [timeOf(row), rowOf(row["payload"])]
    if (row["type"] === "compacted") return { at, role: "system", text: "", isBoundary: true }
    if (row["type"] !== "response_item") return undefined
    const [type, role] = [textOf(item["type"]), item["role"]]
    if (type.endsWith("_call_output")) return { at, role: "tool", text: contentOf(item["output"]) }
    if (type.endsWith("_call"))
      return {
        at,
        role: "assistant",
        text: toolCall(item["name"] ?? type, item["arguments"] ?? item["input"] ?? item["action"]),
      }
    const text = contentOf(item["content"])
    const isSaid = role === "assistant" || (role === "user" && !text.startsWith("<environment_context>"))
    return type === "message" && isSaid ? { at, role, text } : undefined
  },
  call: (row, memory) => {
    const item = rowOf(row["payload"])
    if (row["type"] === "turn_context") memory["model"] = item["model"]
    // The totals come only after an answer's commands have run, and one of those may have closed its bead.
    if (row["type"] === "response_item" && (item["role"] === "assistant" || textOf(item["type"]).endsWith("_call")))
      memory["at"] = timeOf(row)
    if (item["type"] !== "token_count" || !item["info"]) return undefined
    const info = rowOf(item["info"])
    const [before, total] = [rowOf(memory["total"]), rowOf(info["total_token_usage"])]
    const growth = (key: string): number => countOf(total[key]) - countOf(before[key])
    if (growth("total_tokens") === 0) return undefined
    // A fork begins with its parent's totals, and some versions begin again from zero when they resume.
    const goesOn = memory["total"] !== undefined && growth("total_tokens") > 0
    const used = (key: string): number => countOf(goesOn ? growth(key) : rowOf(info["last_token_usage"])[key])
    const at = countOf(memory["at"]) || timeOf(row)
    const [cacheRead, cacheCreation] = [used("cached_input_tokens"), used("cache_write_input_tokens")]
    const input = countOf(used("input_tokens") - cacheRead - cacheCreation)
    Object.assign(memory, { total, at: 0 })
    const id = `${timeOf(row)}/${countOf(total["total_tokens"])}`
    return { id, at, model: textOf(memory["model"]), input, output: used("output_tokens"), cacheRead, cacheCreation }
  },
}
