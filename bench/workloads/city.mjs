// A real city with 100,000 imported beads: the import, and then the commands that its agents call all day.
import { cpSync, existsSync, mkdirSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { interleaved, programsIn } from "./commands.mjs"

export const CITY_COMMANDS = {
  hook: "gc hook",
  prime: "gc prime",
  show: "gc bd show",
  list: "gc bd list",
  ready: "gc bd ready",
  update: "gc bd update",
}

const SOURCE = fileURLToPath(new URL("../../../shared/conformance/cities/upstream-city", import.meta.url))
const RIGS = ["paude", "vllm"]
const AGENT = "vllm/pr-reviewer"

/** One in five is open, one in three has a blocker, and they are shared between the rigs. */
const lineOf = (at) => {
  const id = (number) => `${RIGS[number % 2]}-${number.toString(36)}`
  const time = new Date(1_750_000_000_000 + at * 1000).toISOString()
  return JSON.stringify({
    id: id(at),
    title: `Review change ${at}`,
    description: "Read the change, run its tests, and say whether it can be merged. ".repeat(4),
    ...(at % 5 === 0 ? { status: "open" } : { status: "closed", closed_at: time }),
    priority: at % 4,
    issue_type: "task",
    labels: at % 4 === 0 ? ["review"] : [],
    metadata: at % 10 === 5 ? { "gc.routed_to": AGENT } : {},
    dependencies: at % 3 === 2 ? [{ issue_id: id(at), depends_on_id: id(at - 2), type: "blocks" }] : [],
    created_at: time,
    updated_at: time,
  })
}

export const realCity = {
  name: "real city",
  suits: ({ store }) => store === "sqlite",
  obstacle: () => (existsSync(SOURCE) ? undefined : "It needs ../shared/conformance/cities."),
  async measure(trial) {
    const { node, gc } = programsIn(trial)
    cpSync(SOURCE, trial.dir, { recursive: true })
    for (const name of [".gc", ...RIGS]) mkdirSync(join(trial.dir, name))
    writeFileSync(
      join(trial.dir, ".gc", "site.toml"),
      RIGS.map((rig) => `[[rig]]\nname = "${rig}"\npath = "${rig}"\n`).join(""),
    )
    const lines = Array.from({ length: trial.scaled(100_000) }, (_, at) => lineOf(at))
    writeFileSync(join(trial.dir, "beads.jsonl"), lines.join("\n"))
    const imported = await gc("bd", "import", "beads.jsonl")
    const bd = (...args) => gc("bd", ...args, "--rig", "vllm", "--json")
    const times = await interleaved(trial, async () => ({
      hook: await gc("hook", AGENT),
      prime: await gc("prime", AGENT, "--strict"),
      node: await node("-e", "0"),
      show: await bd("show", "vllm-5"),
      list: await bd("list"),
      ready: await bd("ready"),
      update: await bd("update", "vllm-5", "--set-metadata", `seen=${Date.now()}`),
    }))
    return { ...times, import: [imported.ms / 1000] }
  },
}
