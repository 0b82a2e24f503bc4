// The commands that an operator runs, in a city with a long history and a long backlog.
import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { pathToFileURL } from "node:url"
import Sqlite from "better-sqlite3"
import { interleaved, programsIn } from "./commands.mjs"
import { fillStore } from "./runs.mjs"

export const OPERATOR_COMMANDS = { status: "gc status", doctor: "gc doctor", costs: "gc costs" }

const [CLOSED_BEADS, OPEN_BEADS, EVENTS, PAID_RUNS] = [80_000, 20_000, 1_000_000, 2000]

const CITY = '[workspace]\nname = "bench"\n[[agent]]\nname = "worker"\nstart_command = "true"\n'

const openBead = (at) =>
  JSON.stringify({ id: `be-${at}`, title: `Review change ${at}`, metadata: at % 2 ? { "gc.routed_to": "worker" } : {} })

/** A bead leaves about three events, so the log is repeated until it is long enough. */
const lengthenLog = (store, events) => {
  const handle = new Sqlite(store)
  const last = handle.prepare("SELECT max(last_seq), max(latest) FROM gc_events").raw()
  const repeat = handle.prepare(`INSERT INTO gc_events (last_seq, latest, size, at, notable, body)
    SELECT last_seq + :seq, :latest, size, at, notable, body FROM gc_events WHERE last_seq - size < :lacking ORDER BY id`)
  for (let [seq, latest] = last.get(); seq < events; [seq, latest] = last.get())
    repeat.run({ seq, latest, lacking: events - seq })
  handle.close()
}

const spend = async (trial, store) => {
  const { openEngine, workflow } = await import(pathToFileURL(join(trial.dist, "lib", "index.js")).href)
  const ask = workflow("ask").step("ask", {}, ({ usage }) =>
    usage({ provider: "claude", model: "claude-sonnet-5", inputTokens: 1000 }),
  )
  const engine = await openEngine({ store, workflows: [ask] })
  await engine.work()
  await Promise.all(Array.from({ length: trial.scaled(PAID_RUNS) }, async () => (await engine.start(ask)).result()))
  await engine.close()
}

export const operator = {
  name: "operator's commands",
  suits: ({ store }) => store === "sqlite",
  async measure(trial) {
    const { node, gc } = programsIn(trial)
    const store = join(trial.dir, ".gc", "store", "gc.db")
    writeFileSync(join(trial.dir, "city.toml"), CITY)
    const lines = Array.from({ length: trial.scaled(OPEN_BEADS) }, (_, at) => openBead(at))
    writeFileSync(join(trial.dir, "beads.jsonl"), lines.join("\n"))
    await gc("bd", "import", "beads.jsonl")
    await fillStore(trial, CLOSED_BEADS, { store })
    await spend(trial, store)
    lengthenLog(store, trial.scaled(EVENTS))
    return interleaved(trial, async () => {
      const round = { node: await node("-e", "0") }
      for (const name of Object.keys(OPERATOR_COMMANDS)) round[name] = await gc(name)
      return round
    })
  },
}
