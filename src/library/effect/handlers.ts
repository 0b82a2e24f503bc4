// Running the Effects that handlers return.
import * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Runtime from "effect/Runtime"
import { adapt, intercept } from "../adapt.ts"
import type { Runnable } from "../definition.ts"
import type { ServicesOf } from "./workflow.ts"

export const runningOn = (workflows: ReadonlyArray<Runnable>, runtime: () => Runtime.Runtime<never>): Array<Runnable> =>
  adapt(workflows, (handlers) =>
    intercept(handlers, async (context, call) => {
      const output = await call()
      if (!Effect.isEffect(output)) return output
      const { signal } = context
      const effect = Effect.interruptible(Effect.scoped(output as Effect.Effect<unknown, unknown>))
      const exit = await Runtime.runPromiseExit(runtime(), effect, { signal })
      if (Exit.isSuccess(exit)) return exit.value
      throw signal.aborted && Cause.isInterruptedOnly(exit.cause) ? signal.reason : Cause.squash(exit.cause)
    }),
  )

/** Gives workflows the services of this context, for an engine behind promises such as the test engine. */
export const withServices = <const Flow extends Runnable>(
  workflows: ReadonlyArray<Flow>,
): Effect.Effect<Array<Runnable>, never, ServicesOf<Flow>> =>
  Effect.map(Effect.runtime<never>(), (runtime) => runningOn(workflows, () => runtime))
