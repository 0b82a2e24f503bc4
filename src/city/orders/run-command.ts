// Carrying out a firing of an `exec` order.
import { Key } from "../../base/keys.ts"
import type { StepContext } from "../../engine/worker/handler.ts"
import type { City } from "../config/city.ts"
import { reasonOf } from "../shell.ts"
import { actorOf } from "./chain.ts"
import { chainOf, factsOf, type FiringInput, note, type Tools } from "./firing.ts"
import type { Order } from "./order.ts"
import { runOrderShell } from "./shell.ts"

export const runCommand = async (
  tools: Tools,
  city: City,
  order: Order,
  text: string,
  context: StepContext<FiringInput>,
): Promise<void> => {
  const { runId, signal, input } = context
  const { committer } = tools.ledger
  // A worker that died may have left the command running.
  const isRepeat = (await committer.store.beadsOfRuns([runId])).some(({ epoch }) => epoch > 1)
  if (isRepeat) await tools.processes.end([runId])
  const facts = Object.entries(factsOf(context)).map(([name, value]) => [`GC_${name.toUpperCase()}`, value] as const)
  const actor = actorOf(chainOf(input))
  const env = { ...input.vars, ...Object.fromEntries(facts), GC_IDEMPOTENCY_KEY: runId, BEADS_ACTOR: actor }
  const command = { text, env, timeoutMs: order.timeoutMs, tag: runId, signal }
  const ran = await runOrderShell(tools, city, order, command)
  const { failure, output } = ran
  if (failure !== undefined) signal.throwIfAborted()
  const kept = output && {
    [Key.exitCode]: String(output.exitCode),
    [Key.stdout]: output.stdout,
    [Key.stderr]: output.stderr,
  }
  await committer.submit(actor, (draft) => note(draft, runId, kept ?? {}), runId)
  if (failure !== undefined) throw new Error(reasonOf(ran))
}
