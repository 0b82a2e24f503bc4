// Claude Code writes one line for each block of an answer, and repeats the answer's usage on all of them.
import { existsSync } from "node:fs"
import { join } from "node:path"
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

/** A longer name is cut here, and ends in a hash. */
const LONGEST_NAME = 200

const blockText = (block: Row): string =>
  block["type"] === "tool_use"
    ? toolCall(block["name"], block["input"])
    : textOf(block["text"]) || contentOf(block["content"])

export const claude: Format = {
  find: ({ root, conversation, workDir, elsewhere }) => {
    const name = workDir.replaceAll(/[^a-zA-Z\d]/g, "-")
    const isCut = (other: string): boolean =>
      name.length > LONGEST_NAME && other.startsWith(name.slice(0, LONGEST_NAME))
    const expected = (projects: string): string => listed(projects, isCut)[0] ?? join(projects, name)
    const roots = [join(root, "projects"), ...elsewhere]
    const fileIn = (directory: string): string => join(directory, `${conversation}.jsonl`)
    const has = (directory: string): boolean => existsSync(fileIn(directory))
    const directories = roots.map(expected)
    const home = directories.find(has) ?? roots.flatMap((projects) => listed(projects)).find(has)
    if (!home) return { main: [], subagents: [], directories }
    const nested = join(home, conversation, "subagents")
    return { main: [fileIn(home)], subagents: listed(nested, isLines), directories: [home, nested] }
  },
  entry: (row) => {
    const [type, at, id] = [row["type"], timeOf(row), textOf(row["uuid"])]
    if (row["subtype"] === "compact_boundary") return { at, id, role: "system", text: "", isBoundary: true }
    if ((type !== "user" && type !== "assistant") || row["isMeta"] || row["isSidechain"]) return undefined
    const { content } = rowOf(row["message"])
    const isResult = rowsOf(content).some((block) => block["type"] === "tool_result")
    return { at, id, role: isResult ? "tool" : type, text: contentOf(content, blockText) }
  },
  call: (row) => {
    if (row["type"] !== "assistant") return undefined
    const message = rowOf(row["message"])
    const usage = rowOf(message["usage"])
    return {
      id: textOf(message["id"]) || textOf(row["uuid"]),
      at: timeOf(row),
      model: textOf(message["model"]),
      input: countOf(usage["input_tokens"]),
      output: countOf(usage["output_tokens"]),
      cacheRead: countOf(usage["cache_read_input_tokens"]),
      cacheCreation: countOf(usage["cache_creation_input_tokens"]),
    }
  },
}
