// A run's handle, as Effects.
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Stream from "effect/Stream"
import { attempt, attemptPromise } from "../../base/attempt.ts"
import type { GcError } from "../../base/errors.ts"
import type { FollowOptions, RunEventRecord } from "../../engine/read/follow.ts"
import type { RunStatus } from "../../engine/read/summary.ts"
import { RunFailed, type RunHandle } from "../run.ts"
import type { MustBeStorable } from "../storable.ts"

type Payload<P> = MustBeStorable<P> extends [] ? [payload?: P] : [payload: P, ...MustBeStorable<P>]

/** Each member does what the one of that name in `RunHandle` does. */
export interface Run<Outputs = Record<string, unknown>> {
  readonly id: string
  /** To interrupt this leaves the run going. */
  readonly result: Effect.Effect<Outputs, RunFailure | GcError>
  readonly status: Effect.Effect<RunStatus, GcError>
  events(options?: Omit<FollowOptions, "signal">): Stream.Stream<RunEventRecord, GcError>
  readonly cancel: Effect.Effect<boolean, GcError>
  readonly pause: Effect.Effect<boolean, GcError>
  readonly resume: Effect.Effect<boolean, GcError>
  readonly retry: Effect.Effect<void, GcError>
  signal<P>(name: string, ...payload: Payload<P>): Effect.Effect<void, GcError>
  approve<P>(stepId: string, ...payload: Payload<P>): Effect.Effect<void, GcError>
  reject(stepId: string, reason?: string): Effect.Effect<void, GcError>
}

/** With a tag, for `catchTag`. */
export type RunFailure = RunFailed & { readonly _tag: "RunFailed" }

const eventsOf = (run: RunHandle<unknown>, options?: FollowOptions): Stream.Stream<RunEventRecord, GcError> =>
  Stream.unwrapScoped(
    Effect.gen(function* () {
      const stop = new AbortController()
      const events = yield* attempt(() => run.events({ ...options, signal: stop.signal }))
      // An iterator that is waiting for an event cannot be returned from until its signal has fired.
      yield* Effect.addFinalizer(() =>
        Effect.promise(async () => {
          stop.abort()
          await events.return?.()
        }),
      )
      return Stream.unfoldEffect(events, () =>
        Effect.map(
          attemptPromise(() => events.next()),
          (next) => (next.done ? Option.none() : Option.some([next.value, events] as const)),
        ),
      )
    }),
  )

export const runOf = <Outputs>(run: RunHandle<Outputs>): Run<Outputs> => ({
  id: run.id,
  result: Effect.catchSomeDefect(
    attemptPromise(() => run.result()),
    (error) =>
      error instanceof RunFailed
        ? Option.some(Effect.fail<RunFailure>(Object.assign(error, { _tag: "RunFailed" as const })))
        : Option.none(),
  ),
  status: attemptPromise(() => run.status()),
  events: (options) => eventsOf(run, options),
  cancel: attemptPromise(() => run.cancel()),
  pause: attemptPromise(() => run.pause()),
  resume: attemptPromise(() => run.resume()),
  retry: attemptPromise(() => run.retry()),
  signal: (name, ...[payload]) => attemptPromise(() => run.signal<unknown>(name, payload)),
  approve: (stepId, ...[payload]) => attemptPromise(() => run.approve<unknown>(stepId, payload)),
  reject: (stepId, reason) => attemptPromise(() => run.reject(stepId, reason)),
})
