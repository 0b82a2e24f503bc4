import * as ManagedRuntime from "effect/ManagedRuntime"
import { onTestFinished } from "vitest"
import { engineLayer, Ledger, type StoreOptions } from "../../src/effect.ts"
import type { LedgerService } from "../../src/engine/ledger.ts"

/** The engine below the library, on connections of its own. */
export const ledgerOn = (options: StoreOptions): Promise<LedgerService> => {
  const runtime = ManagedRuntime.make(engineLayer(options))
  onTestFinished(() => runtime.dispose())
  return runtime.runPromise(Ledger)
}
