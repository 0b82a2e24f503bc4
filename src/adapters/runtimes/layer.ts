// Each adapter is loaded only when it is chosen.
import { resolve } from "node:path"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { attemptPromise } from "../../base/attempt.ts"
import type { GcError } from "../../base/errors.ts"
import { Runtime, type RuntimeChoice } from "../../city/runtime/service.ts"
import type { Driver } from "./driver.ts"

export {
  type Delivery,
  type Observation,
  Runtime,
  type RuntimeChoice,
  RuntimeError,
  type RuntimeService,
  type Session,
  type SessionSpec,
} from "../../city/runtime/service.ts"

const driverFor = async (choice: RuntimeChoice): Promise<Driver> => {
  switch (choice.kind) {
    case "tmux":
      return (await import("./tmux.ts")).tmuxDriver(choice.program ?? "tmux", resolve(choice.directory), choice.link)
    case "subprocess":
      return (await import("./subprocess.ts")).subprocessDriver
    case "exec":
      return (await import("./exec.ts")).execDriver(choice.program)
    case "acp":
      return (await import("./acp.ts")).acpDriver(choice)
  }
}

/** Sessions outlive the layer, except those on ACP, whose connections cannot. */
export const runtimeLayer = (choice: RuntimeChoice): Layer.Layer<Runtime> =>
  Layer.scoped(
    Runtime,
    Effect.gen(function* () {
      const driver = yield* Effect.acquireRelease(
        Effect.promise(() => driverFor(choice)),
        (open) => Effect.promise(async () => open.close?.()),
      )
      const { runtimeOn } = yield* Effect.promise(() => import("./runtime.ts"))
      return runtimeOn(driver, resolve(choice.directory))
    }),
  )

/** The runtime that the city in this directory asks for. */
export const cityRuntimeLayer = (path: string, env: NodeJS.ProcessEnv = process.env): Layer.Layer<Runtime, GcError> =>
  Layer.unwrapEffect(
    attemptPromise(async () => {
      const { readCity } = await import("../../city/config/city.ts")
      const { chooseRuntime } = await import("../../city/runtime/choose.ts")
      return runtimeLayer(chooseRuntime(readCity(resolve(path)), env))
    }),
  )
