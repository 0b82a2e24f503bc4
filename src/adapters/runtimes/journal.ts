// An ACP agent keeps no transcript that gc could find, so what passes over its pipes is written down as it goes.
import { randomUUID } from "node:crypto"
import { appendFileSync, mkdirSync } from "node:fs"
import { dirname } from "node:path"
import type * as acp from "@agentclientprotocol/sdk"

export interface Journal {
  readonly prompted: (text: string) => void
  readonly updated: (update: acp.SessionUpdate) => void
  /** The protocol has yet to settle a turn's `usage`, so its types do not have it. */
  readonly answered: (response: object) => void
}

export const journalAt = (path: string | undefined): Journal => {
  let said = ""
  let spent: number | undefined
  /** A turn is reported when it is over, by when it has often closed its bead. */
  let workedAt: Date | undefined
  const write = (row: object, timestamp = new Date()): void => {
    if (path === undefined) return
    mkdirSync(dirname(path), { recursive: true })
    appendFileSync(path, `${JSON.stringify({ timestamp, ...row })}\n`, { mode: 0o600 })
  }
  const flush = (): void => {
    if (said) write({ role: "assistant", text: said })
    said = ""
  }
  return {
    prompted: (text) => {
      workedAt = undefined
      write({ role: "user", text })
    },
    updated: (update) => {
      if (update.sessionUpdate === "agent_message_chunk" && update.content.type === "text") said += update.content.text
      if (update.sessionUpdate === "tool_call") {
        flush()
        write({ role: "assistant", text: `[${update.title}]` }, (workedAt = new Date()))
      }
      if (update.sessionUpdate !== "usage_update" || update.cost?.currency !== "USD") return
      const { amount } = update.cost
      if (amount > (spent ?? 0)) write({ id: randomUUID(), usd: amount - (spent ?? 0) }, workedAt)
      spent = Math.max(amount, spent ?? 0)
    },
    answered: (response) => {
      flush()
      // An agent that says what it has spent has priced these tokens already.
      if ("usage" in response && response.usage)
        write({ id: randomUUID(), usage: response.usage, usd: spent ? 0 : undefined }, workedAt)
    },
  }
}
