// What the jobs of one city on one machine share.
import type * as Effect from "effect/Effect"
import type { Logger } from "../../base/logger.ts"
import type { Ledger } from "../../engine/ledger.ts"
import type { Processes } from "../../engine/processes.ts"
import type { Store } from "../../engine/store.ts"
import type { Queue } from "../../queue/queue.ts"
import type { Agent, Roster } from "../config/agents.ts"
import type { Seat } from "../launch/index.ts"
import type { RuntimeChoice, RuntimeService } from "../runtime/service.ts"
import type { Session } from "./record.ts"
import type { Rules } from "./rules.ts"

export type Services = Store | Ledger | Queue | Processes

/** The last config that was good. */
export interface Config {
  readonly roster: Roster
  readonly rules: Rules
  readonly revision: string
}

export interface Stage {
  readonly host: string
  /** The store's address, for the commands that agents run. */
  readonly store: string
  readonly env: NodeJS.ProcessEnv
  readonly logger: Logger
  readonly config: () => Config
  readonly runtime: (choice: RuntimeChoice) => Effect.Effect<RuntimeService>
}

export const agentAt = ({ agents }: Roster, address: string): Agent | undefined =>
  agents.find((agent) => agent.address === address)

/** As this life runs it. */
export const agentIn = (roster: Roster, { template, life }: Session): Agent | undefined =>
  agentAt(roster, template)?.on(life?.standIn)

export const seatOf = ({ id, name, alias, origin, epoch, conversation, life }: Session, store: string): Seat => ({
  id,
  name,
  alias,
  origin,
  epoch,
  conversation,
  trigger: life?.trigger,
  store,
})
