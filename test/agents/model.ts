// A scripted model on loopback, which speaks the streaming APIs of Anthropic, OpenAI and Google. It is also the agents'
// proxy, and lets nothing through.
import { randomUUID } from "node:crypto"
import { once } from "node:events"
import { createServer } from "node:http"
import type { AddressInfo } from "node:net"
import { text as readBody } from "node:stream/consumers"

export type Reply =
  | { readonly say: string }
  | { readonly run: string }
  | { readonly status: number; readonly error: object; readonly headers?: Record<string, string> }

export interface Model {
  readonly url: string
  /** The hosts that an agent asked the proxy for, and was refused. */
  readonly refused: ReadonlySet<string>
  readonly close: () => void
}

type Answer = Exclude<Reply, { status: number }>
type Event = Readonly<Record<string, unknown>>

/** What every answer is said to have used. Each API has its own way to say so. */
export const USED = { input: 100, cacheRead: 1000, output: 20 } as const
const THOUGHT = 5

const anthropic = (answer: Answer): Array<Event> => {
  const usage = { input_tokens: USED.input, cache_read_input_tokens: USED.cacheRead, output_tokens: USED.output }
  const [block, delta, stop_reason] =
    "say" in answer
      ? [{ type: "text", text: "" }, { type: "text_delta", text: answer.say }, "end_turn"]
      : [
          { type: "tool_use", id: `toolu_${randomUUID()}`, name: "Bash", input: {} },
          { type: "input_json_delta", partial_json: JSON.stringify({ command: answer.run }) },
          "tool_use",
        ]
  const message = {
    id: `msg_${randomUUID()}`,
    type: "message",
    role: "assistant",
    model: "scripted",
    content: [],
    usage: { ...usage, output_tokens: 1 },
  }
  return [
    { type: "message_start", message },
    { type: "content_block_start", index: 0, content_block: { type: "text", text: "" } },
    { type: "content_block_delta", index: 0, delta: { type: "text_delta", text: "Well." } },
    { type: "content_block_stop", index: 0 },
    { type: "content_block_start", index: 1, content_block: block },
    { type: "content_block_delta", index: 1, delta },
    { type: "content_block_stop", index: 1 },
    { type: "message_delta", delta: { stop_reason }, usage },
    { type: "message_stop" },
  ]
}

const openai = (answer: Answer): Array<Event> => {
  const id = randomUUID()
  const item =
    "say" in answer
      ? { type: "message", id, role: "assistant", content: [{ type: "output_text", text: answer.say }] }
      : { type: "function_call", call_id: id, name: "exec_command", arguments: JSON.stringify({ cmd: answer.run }) }
  const usage = {
    input_tokens: USED.input + USED.cacheRead,
    input_tokens_details: { cached_tokens: USED.cacheRead },
    output_tokens: USED.output,
    output_tokens_details: { reasoning_tokens: THOUGHT },
    total_tokens: USED.input + USED.cacheRead + USED.output,
  }
  return [
    { type: "response.created", response: { id } },
    { type: "response.output_item.done", item },
    { type: "response.completed", response: { id, usage } },
  ]
}

const google = (answer: Answer): Array<Event> => {
  const part =
    "say" in answer
      ? { text: answer.say }
      : { functionCall: { name: "run_shell_command", args: { command: answer.run } } }
  const usageMetadata = {
    promptTokenCount: USED.input + USED.cacheRead,
    cachedContentTokenCount: USED.cacheRead,
    candidatesTokenCount: USED.output - THOUGHT,
    thoughtsTokenCount: THOUGHT,
    totalTokenCount: USED.input + USED.cacheRead + USED.output,
  }
  return [{ candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }], usageMetadata }]
}

/** Each API's path, and the shell tool that an agent's own turns offer. Its other calls, as for a title, have none. */
const APIS = [
  [/\/v1\/messages(\?|$)/, '"name":"Bash"', anthropic],
  [/\/responses$/, '"name":"exec_command"', openai],
  [/:streamGenerateContent/, '"name":"run_shell_command"', google],
] as const

/** `script` is given the body of each turn's request. */
export const startModel = async (script: (request: string) => Reply | Promise<Reply>): Promise<Model> => {
  const refused = new Set<string>()
  const server = createServer((request, response) => {
    const answer = async (): Promise<unknown> => {
      const body = await readBody(request)
      if (!request.url!.startsWith("/")) refused.add(new URL(request.url!).host)
      const [, tool, encode] = APIS.find(([path]) => path.test(request.url!)) ?? []
      if (!encode) return response.writeHead(404).end("{}")
      const reply = body.includes(tool!) ? await script(body) : { say: "{}" }
      if ("status" in reply)
        return response
          .writeHead(reply.status, { "content-type": "application/json", ...reply.headers })
          .end(JSON.stringify({ type: "error", error: reply.error }))
      const events = encode(reply).map(
        (event) => `${event["type"] ? `event: ${event["type"] as string}\n` : ""}data: ${JSON.stringify(event)}\n\n`,
      )
      return response.writeHead(200, { "content-type": "text/event-stream" }).end(events.join(""))
    }
    answer().catch(() => response.destroy())
  })
  server.on("connect", (request, socket) => {
    refused.add(request.url!)
    socket.on("error", () => {}).end("HTTP/1.1 403 Forbidden\r\n\r\n")
  })
  await once(server.listen(0, "127.0.0.1"), "listening")
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    refused,
    close: () => server.close().closeAllConnections(),
  }
}
