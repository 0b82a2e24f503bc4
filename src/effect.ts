// The engine, and the services behind it, for programs written with Effect.
import { openEngine } from "./index.ts"
import type { Runnable } from "./library/definition.ts"
import { type EngineLayer, layerOn, type LayerOptions } from "./library/effect/engine.ts"

export { Engine, type EngineLayer, type EngineService, type LayerOptions } from "./library/effect/engine.ts"
export { withServices } from "./library/effect/handlers.ts"
export type { Run, RunFailure } from "./library/effect/run.ts"
export { type CheckableWorkflow, type ServicesOf, type Workflow, workflow } from "./library/effect/workflow.ts"
export type { GcError } from "./base/errors.ts"
export { engineLayer, type EngineServices, type StoreOptions } from "./adapters/layer.ts"
export {
  cityRuntimeLayer,
  type Delivery,
  type Observation,
  Runtime,
  type RuntimeChoice,
  RuntimeError,
  runtimeLayer,
  type RuntimeService,
  type Session,
  type SessionSpec,
} from "./adapters/runtimes/layer.ts"
export { cityLayer, type CityLayerOptions } from "./city/index.ts"
export { Orders, type OrdersService } from "./city/orders/service.ts"
export { Ledger } from "./engine/ledger.ts"
export { Processes } from "./engine/processes.ts"
export { Store } from "./engine/store.ts"
export { Queue } from "./queue/queue.ts"
export type { StoredEvent } from "./engine/event.ts"
export { readEvents } from "./engine/read/events.ts"

/** An `Engine` that is open until the layer's scope closes. It requires what its workflows' handlers do. */
export const layer = <const Flow extends Runnable = never>(options: LayerOptions<Flow>): EngineLayer<Flow> =>
  layerOn(openEngine, options)
