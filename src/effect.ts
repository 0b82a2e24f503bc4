// The services behind the engine, for programs written with Effect.
export { engineLayer, type EngineServices, type StoreOptions } from "./adapters/layer.ts"
export { Ledger } from "./engine/ledger.ts"
export { Processes } from "./engine/processes.ts"
export { Store } from "./engine/store.ts"
export { Queue } from "./queue/queue.ts"
export type { StoredEvent } from "./engine/event.ts"
export { readEvents } from "./engine/read/events.ts"
