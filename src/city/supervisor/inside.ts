// A city's side of its thread.
import { on } from "node:events"
import type { MessagePort } from "node:worker_threads"
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { attempt } from "../../base/attempt.ts"
import type { GcError } from "../../base/errors.ts"
import type { Logger } from "../../base/logger.ts"
import type { Environment } from "../../engine/worker/environment.ts"
import { readCity } from "../config/city.ts"
import { redact, secretsIn } from "../../base/secrets.ts"
import type { ServedCity } from "../serve.ts"
import { type Order, type Report, failureOf } from "./protocol.ts"

/** Serves until it is told to leave. Nothing that it says holds a secret. */
export const obey = (
  port: MessagePort,
  path: string,
  serve: (logger: Logger) => Effect.Effect<ServedCity, GcError, Scope.Scope>,
): Effect.Effect<void> => {
  /** Those of a config that can no longer be read may still be in use. */
  const configured: Array<Environment> = []
  const learn = Effect.ignore(attempt(() => configured.push(readCity(path).workspace.table("env"))))
  const say = (report: Report): void => {
    const known = secretsIn(process.env, ...configured)
    const hide = (key: string, value: unknown): unknown =>
      (key === "log" || key === "message") && typeof value === "string" ? redact(value, known) : value
    port.postMessage(JSON.parse(JSON.stringify(report), hide))
  }
  const reply = (effect: Effect.Effect<unknown, GcError>): Effect.Effect<void> =>
    Effect.matchCause(effect, {
      onSuccess: (value) => say({ value: value ?? null }),
      onFailure: (cause) => say({ failure: failureOf(Cause.squash(cause)) }),
    })
  return Effect.gen(function* () {
    const orders = on(port, "message")
    yield* learn
    const served = yield* serve({ warn: (log) => say({ log }) })
    say({ value: null })
    for (;;) {
      const [order] = (yield* Effect.promise(() => orders.next())).value as [Order]
      if (order.kind === "leave") return
      yield* learn
      yield* reply(order.kind === "reload" ? served.reload(order) : served.stopSessions(order))
    }
  }).pipe(Effect.scoped, reply)
}
