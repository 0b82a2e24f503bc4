// Agents that speak the Agent Client Protocol on their standard streams. Those are pipes to the process that started
// them: any other can watch, read and stop such a session, but cannot talk to it.
import { appendFileSync, existsSync } from "node:fs"
import { resolve } from "node:path"
import { Readable, Writable } from "node:stream"
import * as acp from "@agentclientprotocol/sdk"
import { messageOf, Refusal } from "../../base/errors.ts"
import { type AcpSettings, RuntimeError, type SessionSpec } from "../../city/runtime/service.ts"
import type { Driver } from "./driver.ts"
import { type Journal, journalAt } from "./journal.ts"
import { endLocally, launchLocally } from "./local.ts"
import { unconfirmed, waitFor } from "./receipt.ts"
import type { Slot } from "./slots.ts"
import { outputSince, spawnSession, subprocessDriver } from "./subprocess.ts"

interface Conversation {
  readonly slot: Slot
  readonly connection: acp.ClientConnection
  readonly journal: Journal
  sessionId: string
  /** The latest prompt, until the agent has finished with it. */
  turn: Promise<unknown>
  onWork?: () => void
}

/** Other updates, such as a list of commands, may come with no prompt. */
const WORK = ["agent_message_chunk", "agent_thought_chunk", "tool_call", "plan"]

const note = (slot: Slot, text: string): void => {
  if (existsSync(slot.file("output"))) appendFileSync(slot.file("output"), text)
}

const textOf = (update: acp.SessionUpdate): string => {
  if (update.sessionUpdate === "tool_call") return `\n[${update.title}]\n`
  return update.sessionUpdate === "agent_message_chunk" && update.content.type === "text" ? update.content.text : ""
}

export const acpDriver = ({ handshakeMs = 30_000, permit }: AcpSettings): Driver => {
  const conversations = new Map<string, Conversation>()

  const connect = async (slot: Slot, script: string, spec: SessionSpec): Promise<Conversation> => {
    const { stdin, stdout } = await spawnSession(slot, script, true)
    const journal = journalAt(spec.acp?.journal)
    const connection = acp
      .client({ name: "gascity-ts" })
      .onNotification("session/update", ({ params: { update } }) => {
        note(slot, textOf(update))
        journal.updated(update)
        if (WORK.includes(update.sessionUpdate)) conversation.onWork?.()
      })
      .onRequest("session/request_permission", async ({ params: { toolCall, options } }) => {
        conversation.onWork?.()
        const allowed =
          spec.acp?.permit?.(toolCall) || (await permit?.({ name: slot.name, incarnation: slot.incarnation }, toolCall))
        const option = options.find(({ kind }) => kind === (allowed ? "allow_once" : "reject_once"))
        if (!allowed) note(slot, `\n[not permitted: ${toolCall.title ?? toolCall.toolCallId}]\n`)
        return { outcome: option ? { outcome: "selected", optionId: option.optionId } : { outcome: "cancelled" } }
      })
      .connect(acp.ndJsonStream(Writable.toWeb(stdin!), Readable.toWeb(stdout!)))
    const conversation: Conversation = { slot, connection, journal, sessionId: "", turn: Promise.resolve() }
    conversations.set(slot.incarnation, conversation)
    return conversation
  }

  const greet = async ({ agent }: acp.ClientConnection, spec: SessionSpec): Promise<string> => {
    const { protocolVersion, agentCapabilities } = await agent.request("initialize", {
      protocolVersion: acp.PROTOCOL_VERSION,
      clientCapabilities: {},
    })
    if (protocolVersion !== acp.PROTOCOL_VERSION) throw new RuntimeError(`it speaks version ${protocolVersion}`)
    const mcpServers: Array<acp.McpServer> = [...(spec.acp?.mcpServers ?? [])]
    const remote = mcpServers.find((server) => "url" in server)
    if (remote && !agentCapabilities?.mcpCapabilities?.http)
      throw new RuntimeError(`it takes no MCP servers over HTTP, such as "${remote.name}"`)
    return (await agent.request("session/new", { cwd: resolve(spec.cwd), mcpServers })).sessionId
  }

  const conversationOf = ({ name, incarnation }: Slot): Conversation => {
    const found = conversations.get(incarnation)
    if (found) return found
    throw new Refusal("conflict", `only the process that started "${name}" can talk to it. Stop it and start it again.`)
  }

  const end: Driver["end"] = async (slot, graceMs) => {
    await endLocally(slot, graceMs)
    conversations.get(slot.incarnation)?.connection.close()
    conversations.delete(slot.incarnation)
  }

  return {
    ...subprocessDriver,
    launch: (slot, spec, signal) =>
      launchLocally(slot, spec, signal, async (script) => {
        const conversation = await connect(slot, script, spec)
        const greeting = greet(conversation.connection, spec)
        try {
          if (!(await waitFor(greeting, handshakeMs, signal))) throw new RuntimeError(`no answer in ${handshakeMs} ms`)
          conversation.sessionId = await greeting
        } catch (error) {
          greeting.catch(() => {})
          throw new RuntimeError(`the ACP handshake failed: ${messageOf(error)}. ${outputSince(slot, 0)}`.trim())
        }
      }),
    send: async (slot, text, { timeoutMs, signal }) => {
      const conversation = conversationOf(slot)
      const { connection, sessionId, journal } = conversation
      if (!(await waitFor(conversation.turn, timeoutMs, signal)))
        throw new Refusal("conflict", `session "${slot.name}" is still busy with its last message. Nothing was sent.`)
      const working = new Promise<void>((done) => (conversation.onWork = done))
      journal.prompted(text)
      const answered = connection.agent.request("session/prompt", { sessionId, prompt: [{ type: "text", text }] })
      conversation.turn = answered
        .then((response) => (journal.answered(response), note(slot, "\n")))
        .catch((error: unknown) => note(slot, `\n[failed: ${messageOf(error)}]\n`))
      const taken = Promise.race([working, answered])
      if (!(await waitFor(taken, timeoutMs, signal))) return unconfirmed(`the agent did not respond in ${timeoutMs} ms`)
      return taken.then(
        () => ({ confirmed: true }),
        (error: unknown) => unconfirmed(`the prompt failed: ${messageOf(error)}`),
      )
    },
    interrupt: async (slot) => {
      const { connection, sessionId } = conversationOf(slot)
      await connection.agent.notify("session/cancel", { sessionId })
    },
    end,
    close: async () => {
      await Promise.allSettled([...conversations.values()].map(({ slot }) => end(slot, 1000)))
    },
  }
}
