// Who is measured. Each entry is one variant of an engine, and `adapter` names its file in adapters/.
import { NODE, nodeSucceeds } from "./harness/machine.mjs"

const dbos = { engine: "DBOS", adapter: "dbos", store: "postgres" }
const openWorkflow = { engine: "OpenWorkflow", adapter: "openworkflow" }

export const PEER_ENGINES = [dbos.engine, openWorkflow.engine]

const PEERS = [
  // Another process can only enqueue, and this variant has no queue.
  { ...dbos, variant: "direct", inProcessOnly: true },
  { ...dbos, variant: "queued" },
  { ...openWorkflow, variant: "postgres", store: "postgres" },
  {
    ...openWorkflow,
    variant: "sqlite",
    store: "sqlite",
    obstacle: () =>
      nodeSucceeds('require("node:sqlite")')
        ? undefined
        : `${NODE} has no node:sqlite. Set BENCH_NODE to a Node of version 22 or later.`,
  },
]

/** On SQLite we meet every variant. On a server we meet those that use a server too. */
export const contestantsFor = ({ store, peers }) => ({
  ours: { engine: "gascity-ts", adapter: "gascity", variant: store, store },
  peers: peers ? PEERS.filter((peer) => store === "sqlite" || peer.store !== "sqlite") : [],
})
