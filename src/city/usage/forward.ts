// The exec: sink. The event log is its outbox, so a program that is down misses nothing, and may get a fact twice.
import * as Effect from "effect/Effect"
import { attemptPromise } from "../../base/attempt.ts"
import { type GcError, Refusal } from "../../base/errors.ts"
import { orderedId, sha256 } from "../../base/ids.ts"
import type { StoredEvent } from "../../engine/event.ts"
import { commit } from "../../engine/ledger.ts"
import { putOwn, readOwn } from "../../engine/own.ts"
import { Processes } from "../../engine/processes.ts"
import { withStore } from "../../engine/read/beads.ts"
import { USAGE_RECORDED, type Use } from "../../engine/usage.ts"
import type { Services, Stage } from "../sessions/stage.ts"
import { costOf, type Prices } from "./prices.ts"

const SENT = "gc:usage-sent"
const [PAGE, TIMEOUT_MS, KEPT_BYTES] = [100, 5000, 500]

/** Under Gas City's names. */
const factOf = ({ seq, subject, payload, extras }: StoredEvent, city: string, prices: Prices): object => {
  const use = payload as unknown as Use & Record<string, unknown>
  const usd = costOf(use, prices)
  return {
    kind: "model",
    city,
    run_id: use["account"],
    step_id: subject || undefined,
    session_id: extras?.session_id,
    worker: use["worker"],
    agent: use["agent"] || undefined,
    formula: use["formula"] || undefined,
    provider: use.provider,
    model: use.model,
    input_tokens: use.input,
    output_tokens: use.output,
    cache_read_tokens: use.cacheRead,
    cache_creation_tokens: use.cacheCreation,
    ...(usd === undefined ? { unpriced: true } : { cost_usd_estimate: usd }),
    upstream_req_id: use["request"],
    at: use["at"],
    idempotency_key: sha256(JSON.stringify([city, seq, payload])),
  }
}

/** Sends all that has not been sent. The first time, that is what came after `start`. */
export const forward = (
  stage: Stage,
  program: string,
  prices: Prices,
  start: number,
): Effect.Effect<void, GcError, Services> =>
  Effect.gen(function* () {
    const [processes, { city }] = [yield* Processes, stage.config().roster]
    const mark = (state: number) => commit((draft) => putOwn(draft, SENT, { id: SENT, state, alarm: null }))
    let after = (yield* withStore((store) => readOwn<number>(store, SENT)))?.state
    if (after === undefined) yield* mark((after = start))
    for (;;) {
      const query = { after, types: [USAGE_RECORDED], limit: PAGE }
      const events: Array<StoredEvent> = yield* withStore(async (store) =>
        store.events({ ...query, upTo: await store.lastSeq() }),
      )
      if (events.length === 0) return
      for (const event of events) {
        const args = ["-c", `printf '%s\\n' "$1" | "$0"`, program, JSON.stringify(factOf(event, city.name, prices))]
        const spec = {
          program: "/bin/sh",
          args,
          cwd: city.path,
          env: stage.env,
          timeoutMs: TIMEOUT_MS,
          keepBytes: KEPT_BYTES,
        }
        const ran = yield* attemptPromise((signal) => processes.run({ ...spec, tag: orderedId("usage"), signal }))
        if (ran.ended !== "exited" || ran.exitCode !== 0) {
          const why = ran.ended === "exited" ? `it exited with ${ran.exitCode}. ${ran.stderr.trim()}` : ran.ended
          return yield* new Refusal("conflict", `${program} did not take a fact: ${why}`.trim())
        }
        yield* mark((after = event.seq))
      }
    }
  })
