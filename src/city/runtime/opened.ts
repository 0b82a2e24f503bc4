import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import * as Layer from "effect/Layer"
import type * as Scope from "effect/Scope"
import { Runtime, type RuntimeChoice, type RuntimeService } from "./service.ts"

/** Opens each runtime when it is first asked for, and keeps it until the scope closes. */
export const runtimesIn = (
  scope: Scope.Scope,
  layerFor: (choice: RuntimeChoice) => Layer.Layer<Runtime>,
): ((choice: RuntimeChoice) => Effect.Effect<RuntimeService>) => {
  const opened = new Map<string, Effect.Effect<RuntimeService>>()
  return (choice) => {
    const key = JSON.stringify(choice)
    if (!opened.has(key)) {
      const open = Effect.map(Layer.buildWithScope(layerFor(choice), scope), (built) => Context.get(built, Runtime))
      // In a fiber of its own, or the first caller's interruption would be every later caller's too.
      opened.set(key, Fiber.join(Effect.runFork(open)))
    }
    return opened.get(key)!
  }
}
