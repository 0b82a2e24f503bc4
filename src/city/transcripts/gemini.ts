// Gemini CLI writes a message again, whole, each time that it changes. Older versions rewrite one JSON file.
import { existsSync, readFileSync } from "node:fs"
import { dirname, join } from "node:path"
import {
  contentOf,
  countOf,
  type Format,
  isLines,
  listed,
  type Row,
  rowOf,
  rowsOf,
  textOf,
  timeOf,
  toolCall,
} from "./format.ts"

const isOf = (workDir: string, project: string): boolean => {
  const marker = join(project, ".project_root")
  return !existsSync(marker) || readFileSync(marker, "utf8").trim() === workDir
}

const partText = (part: Row): string =>
  textOf(part["text"]) || textOf(rowOf(rowOf(part["functionResponse"])["response"])["output"])

export const gemini: Format = {
  find: ({ root, conversation, workDir }) => {
    const projects = listed(join(root, "tmp")).filter((project) => isOf(workDir, project))
    const isOurs = (name: string): boolean => name.replace(/\.jsonl?$/, "").endsWith(`-${conversation.slice(0, 8)}`)
    const chats = projects.map((project) => join(project, "chats"))
    const main = chats.flatMap((directory) => listed(directory, isOurs))
    if (!main[0]) return { main, subagents: [], directories: [join(root, "tmp"), ...chats] }
    const nested = join(dirname(main[0]), conversation)
    return { main, subagents: listed(nested, isLines), directories: [dirname(main[0]), nested] }
  },
  entry: (row) => {
    const [at, id, text] = [timeOf(row), textOf(row["id"]), contentOf(row["content"], partText)]
    const calls = rowsOf(row["toolCalls"]).map(({ name, args }) => toolCall(name, args))
    if (row["type"] === "gemini")
      return { at, id, role: "assistant", text: [text, ...calls].filter(Boolean).join("\n") }
    if (row["type"] === "error") return { at, id, role: "system", text }
    if (row["type"] !== "user" || /^<(session|hook)_context>/.test(text)) return undefined
    return { at, id, role: rowsOf(row["content"]).some((part) => part["functionResponse"]) ? "tool" : "user", text }
  },
  call: (row) => {
    if (row["type"] !== "gemini") return undefined
    const used = (key: string): number => countOf(rowOf(row["tokens"])[key])
    return {
      id: textOf(row["id"]),
      at: timeOf(row),
      model: textOf(row["model"]),
      input: countOf(used("input") - used("cached")) + used("tool"),
      output: used("output") + used("thoughts"),
      cacheRead: used("cached"),
      cacheCreation: 0,
    }
  },
}
