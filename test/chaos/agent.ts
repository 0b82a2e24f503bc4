// An agent that claims and closes steps as `gc hook` and `gc bd` do, but in one process, so that many steps are cheap.
import { appendFileSync } from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { engineLayer } from "../../src/adapters/layer.ts"
import { update } from "../../src/city/beads/write.ts"
import { callerOf } from "../../src/city/caller.ts"
import { claimantOf, claimWork, takeLeave } from "../../src/city/hook.ts"
import { findWorkspace } from "../../src/city/workspace.ts"

const { env } = process
const caller = callerOf(env)
const { place, store } = findWorkspace({ city: undefined, rig: undefined, store: undefined, cwd: process.cwd(), env })
const claimant = claimantOf(place!, caller, undefined, process.cwd())
const note = (what: string, id = ""): void =>
  appendFileSync(join(env["GC_CITY"]!, "trail"), `${what} ${process.pid} ${id}\n`)

note("born")
const working = Effect.gen(function* () {
  for (let won = yield* claimWork(claimant); typeof won !== "string"; won = yield* claimWork(claimant)) {
    note("began", won.bead.id)
    yield* Effect.sleep(30)
    note("worked", won.bead.id)
    yield* update(
      caller,
      [won.bead.id],
      { status: "closed", setMetadata: { "gc.outcome": "pass", by: String(process.pid) } },
      false,
    )
    note("closed", won.bead.id)
  }
  yield* takeLeave(claimant)
})
await Effect.runPromise(Effect.provide(working, engineLayer({ store, actor: caller.actor })))
