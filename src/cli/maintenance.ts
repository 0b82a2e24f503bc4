import * as Effect from "effect/Effect"
import { compactStore, storeCondition } from "../city/storage/maintain.ts"
import { type Command, command } from "./frontend/command.ts"
import * as flag from "./frontend/flag.ts"
import { currentWorkspace, withStores } from "./layers.ts"
import { columns, print, printResult } from "./output.ts"
import { describeStore } from "./storage/render.ts"
import { withProgress } from "./terminal.ts"

const megabytes = (bytes: number): string => `${(bytes / 1e6).toFixed(1)} MB`

const status: Command = command({
  summary: "Check the whole store for damage, and show its size",
  details: "It reads every row, changes nothing, and exits 1 if it finds damage.",
  examples: ["gc maintenance status"],
  flags: { json: flag.json },
  run: ({ json }) =>
    Effect.gen(function* () {
      const found = yield* withProgress("Checking the store", withStores(storeCondition(yield* currentWorkspace)))
      const { bytes, freeBytes, faults, ...store } = found
      const free = freeBytes
        ? `, of which ${megabytes(freeBytes)} is free. "gc maintenance dolt-gc" gives that back`
        : ""
      const rows = [
        ["Store:", describeStore(store)],
        ["Size:", megabytes(bytes) + free],
        ["Damage:", faults.length > 0 ? 'as below. "gc storage restore FILE" brings back a backup' : "none"],
      ]
      yield* json
        ? printResult({ ...store, size_bytes: bytes, free_bytes: freeBytes ?? null, faults })
        : print([...columns(rows), ...faults])
      return faults.length > 0 ? 1 : 0
    }),
})

const compact: Command = command({
  summary: "Check the store, and give back its free space",
  details: "The city can go on running. On SQLite, writes wait until it is done.",
  examples: ["gc maintenance dolt-gc"],
  flags: { wait: flag.boolean("--wait", "Has no effect: it always waits"), json: flag.json },
  run: ({ json }) =>
    Effect.gen(function* () {
      const compacting = withStores(compactStore(yield* currentWorkspace))
      const { before, after } = yield* withProgress("Compacting the store", compacting)
      yield* json
        ? printResult({ name: before.name, before_bytes: before.bytes, after_bytes: after.bytes })
        : print(`${describeStore(before)} took ${megabytes(before.bytes)}, and now takes ${megabytes(after.bytes)}.`)
    }),
})

export const maintenance: Command = command({
  summary: "Check and compact the store",
  subcommands: { status: async () => status, "dolt-gc": async () => compact },
})
