import { type Command, command } from "./frontend/command.ts"

export const root: Command = command({
  summary: "Run durable workflows, and route their steps to commands, agents and people",
  examples: ["gc formula run ./release.toml", "gc init my-city", 'gc sling worker "Fix the login page"'],
  subcommands: {
    init: async () => (await import("./init.ts")).init,
    formula: async () => (await import("./formula/index.ts")).formula,
    run: async () => (await import("./run/index.ts")).run,
    sling: async () => (await import("./sling.ts")).sling,
    hook: async () => (await import("./hook.ts")).hook,
    ready: async () => (await import("./ready.ts")).ready,
    bd: async () => (await import("./bd/index.ts")).bd,
    convoy: async () => (await import("./convoy.ts")).convoy,
    graph: async () => (await import("./graph.ts")).graph,
    order: async () => (await import("./order/index.ts")).order,
    event: async () => (await import("./event.ts")).event,
    events: async () => (await import("./events.ts")).events,
    worker: async () => (await import("./worker.ts")).worker,
    storage: async () => (await import("./storage/index.ts")).storage,
    beads: async () => (await import("./beads.ts")).beads,
    help: async () => (await import("./help.ts")).help(root),
    version: async () => (await import("./version.ts")).version,
  },
})
