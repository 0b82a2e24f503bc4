// What the Agent Client Protocol carries in place of files: MCP servers, and answers to an agent that asks.
import { NOT_WORK, WORK_COMMANDS } from "../providers/conventions.ts"
import { isUnrestricted } from "../providers/permissions.ts"
import type { AcpServer, SessionSpec } from "../runtime/service.ts"
import type { McpServer } from "../packs/mcp.ts"
import { isTable } from "./files/merge.ts"
import type { Harness } from "./harness.ts"

/** Words and quoted text, with nothing that a shell would run, expand or redirect. */
const ONE_COMMAND = /^(?:[\w ./:=,@%+-]|'[^']*'|"[^"$`\\!]*")*$/

const isWork = (command: unknown): boolean => {
  if (typeof command !== "string" || !ONE_COMMAND.test(command)) return false
  const words = `${command.replaceAll(/['"]/g, "").replaceAll(/ +/g, " ")} `
  const [gc, hook, run] = NOT_WORK.split(" ")
  const isEscape = words.startsWith(`${gc} ${hook} `) && words.includes(` ${run} `)
  return !isEscape && WORK_COMMANDS.some((start) => `${command} `.startsWith(`${start} `))
}

const pairs = (table: Readonly<Record<string, string>>) =>
  Object.entries(table).map(([name, value]) => ({ name, value }))

const serverOf = ({ name, url, headers, command, args, env }: McpServer): AcpServer =>
  url
    ? { type: "http", name, url, headers: pairs(headers) }
    : { name, command: command!, args: [...args], env: pairs(env) }

export const acpOf = ({ provider }: Harness, servers: ReadonlyArray<McpServer>): NonNullable<SessionSpec["acp"]> => ({
  mcpServers: servers.map(serverOf),
  permit: ({ kind, rawInput }) =>
    (provider !== undefined && isUnrestricted(provider)) ||
    (kind === "execute" && isTable(rawInput) && isWork(rawInput["command"])),
})
