import { readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, it, onTestFinished } from "vitest"
import { readTranscript } from "../../src/city/transcripts/index.ts"
import { readCity } from "../../src/city/config/city.ts"
import { openEngine, workflow as define } from "../../src/index.ts"
import { breaches } from "../support/contract.ts"
import { hasShared } from "../support/shared.ts"
import { serveTown, type Town } from "../sessions/town.ts"
import { makeCityOn, makeCity } from "../support/city.ts"
import { eventually } from "../support/engine.ts"
import { step, workflow } from "../support/ledger.ts"
import { STORES } from "../support/stores.ts"
import { answer, append, converse, costs, provider, recorded } from "./desk.ts"

const always = (name: string): string => `[[named_session]]\ntemplate = "${name}"\nmode = "always"\n`
const inputs = async (town: Town, by?: "formula" | "agent") =>
  Object.fromEntries((await costs(town, by)).rows.map(({ name, input }) => [name, input]))

it("finds, counts and shows the transcripts of all three programs", async () => {
  const programs = ["claude", "codex", "gemini"]
  const town = await serveTown(
    Object.fromEntries(
      programs.map((name) => [`agents/${name}/agent.toml`, `provider = "${name}"\nmax_active_sessions = 1`]),
    ),
    { config: programs.map((name) => provider(name) + always(name)).join("") },
  )
  const id = "01a2e21a-3e80-7ae0-9473-52cc2068171f"
  const day = new Date(0x01a2e21a3e80).toLocaleDateString("sv").replaceAll("-", "/")
  const files: Record<string, string> = {
    codex: `home/sessions/${day}/rollout-2027-01-04T19-08-20-${id}.jsonl`,
    gemini: "home/.gemini/tmp/city/chats/session-2027-01-04T19-08-01a2e21a.jsonl",
  }
  for (const name of programs) {
    const session = await town.up(name)
    const file = await converse(town, session, id)
    const shifted = (time: string): string =>
      new Date(Date.parse(time) - Date.parse("2027-01-04T19:08Z") + Date.now()).toISOString()
    append(
      files[name] ? join(town.city.path, files[name]) : file,
      recorded(name).replaceAll(/2027-01-04T[\d:.]+Z/g, shifted),
    )
    const entries = await readTranscript(readCity(town.city.path), { ...session, conversation: id }, {}, { tail: 0 })
    expect(
      entries
        .filter(({ text }) => text !== "Well.")
        .map(({ role, text }) => (role === "tool" ? role : `${role}: ${text}`)),
    ).toEqual([
      "user: You mend teapots.",
      "assistant: Nothing to do.",
      "user: Put the kettle on.",
      expect.stringMatching(/^assistant: \[\w+\] .*gc hook --json/),
      "tool",
      "assistant: The kettle is on.",
      "user: Are you back?",
      "assistant: Nothing to do.",
    ])
  }
  await eventually(async () => expect(await inputs(town, "agent")).toEqual({ claude: 400, codex: 400, gemini: 400 }))
  const [table, logs] = await Promise.all([
    town.city.ok("costs", "--by-agent"),
    town.city.json("session", "logs", "codex", "--tail=2"),
  ])
  expect(table).toMatch(
    /TOTAL +12 +1200 +240 +12000 +0 +\? +12\n[^]*claude\/scripted, codex\/gpt-5.5, gemini\/gemini-2.5-pro/,
  )
  if (hasShared) expect(breaches("session/logs", logs)).toEqual([])
  expect(logs).toMatchObject({
    provider: "codex",
    entry_count: 2,
    entries: [{ type: "user", text: "Are you back?" }, {}],
  })
})

it("charges each call to the claim that was held at the time, through a restart, and gives each to the sink", async () => {
  const town = await serveTown(
    {
      "agents/worker/agent.toml": 'provider = "claude"\nmax_active_sessions = 1',
      "formulas/mend.toml": workflow("mend", step("lid")),
      sink: "#!/bin/sh\nif [ -e refused ]; then cat >>facts; else touch refused; exit 1; fi\n",
    },
    { config: `${provider("claude")}${always("worker")}[usage]\nprovider = "exec:./sink"` },
  )
  const session = await town.up("worker")
  const [file, me] = [await converse(town, session), town.as(session)]
  append(file, answer(town, 1))
  await eventually(async () => expect(await inputs(town)).toEqual({ "": 1 }))

  await town.leave()
  const { workflow_id: run } = await town.city.json<{ workflow_id: string }>("sling", "worker", "mend", "-f")
  const lid = (await me.ok("hook", "--claim")).trim()
  append(file, answer(town, 1_000_000))
  append(file.replace(".jsonl", "/subagents/agent-a.jsonl"), answer(town, 20))
  await me.ok("bd", "close", lid)
  append(file, answer(town, 300))
  const plain = await town.route("worker")
  await me.ok("hook", "--claim")
  const last = answer(town, 4000, "unheard-of")
  append(file, last.slice(0, 30))
  await town.serve()
  await eventually(async () => expect(await inputs(town)).toEqual({ [run]: 1_000_020, "": 301 }))

  town.city.write({ "gc-home/secrets.env": "SHOP_TOKEN=only-in-the-file\n" })
  const reader = town.city.with({ env: { GC_HOME: join(town.city.path, "gc-home") } })
  const follower = reader.start("session", "logs", "worker", "-f", "--tail=1")
  await follower.printed("Done.")
  append(file, last.slice(30))
  append(await converse(town, session), answer(town, 50_000).replace("Done.", "Cleared only-in-the-file."))
  await eventually(async () => expect(await inputs(town)).toEqual({ [run]: 1_000_020, [plain]: 54_000, "": 301 }))
  await follower.printed("Cleared [redacted].")
  expect(await town.city.ok("costs", "--by-formula")).toMatch(
    /^- +4 +54301 .* 0\.1006\+ +1\nmend +2 +1000020 .* 2\.0000 +0$/m,
  )

  const facts = () => readFileSync(join(town.city.path, "facts"), "utf8").trim().split("\n")
  await eventually(() => expect(facts()).toHaveLength(6))
  expect(facts().map((line) => JSON.parse(line) as object)).toEqual(
    expect.arrayContaining([
      expect.objectContaining({
        kind: "model",
        run_id: run,
        step_id: lid,
        session_id: session.id,
        cost_usd_estimate: 2,
      }),
      expect.objectContaining({ model: "unheard-of", input_tokens: 4000, unpriced: true }),
    ]),
  )
})

it("counts what an ACP agent says that it has used and spent", async () => {
  const program = join(import.meta.dirname, "../fixtures/runtimes/agent.mjs")
  const town = await serveTown(
    { "agents/remote/agent.toml": `session = "acp"\nstart_command = '"${process.execPath}" "${program}" acp'` },
    { config: always("remote") },
  )
  await town.becomes({ remote: "active" })
  for (const total of [0.25, 1]) await town.city.ok("session", "submit", "remote", `spend ${total}`)
  await eventually(async () =>
    expect((await costs(town)).total).toMatchObject({ calls: 2, input: 20, output: 4, usd: 1, unpriced: 0 }),
  )
  expect(await town.city.ok("session", "logs", "remote", "--tail=2")).toMatch(
    /^\S+ \[user\] spend 1\n\S+ \[assistant\] spent\n$/,
  )
})

it.each(STORES)("adds up what handlers report on $name", async ({ fresh }) => {
  const store = await fresh()
  const pricing = '[[pricing]]\nprovider = "acme"\nmodel = "Big"\ntier = { prompt_usd_per_1m = 2 }'
  const city = makeCityOn(store, { "pack.toml": `[pack]\nname = "p"\nschema = 2\n${pricing}` })
  const ask = define("ask").step("ask", {}, ({ usage }) => {
    usage({ provider: "acme", model: "big", inputTokens: 500_000 })
    usage({ provider: "acme", model: "small", outputTokens: 7, costUsd: 0.5 })
    expect(() => usage({ provider: "acme", model: "big", inputTokens: NaN })).toThrow("whole number")
  })
  const engine = await openEngine({ store, workflows: [ask] })
  onTestFinished(() => engine.close())
  await engine.work()
  await Promise.all(Array.from({ length: 8 }, async () => (await engine.start(ask)).result()))
  expect(await city.json("costs", "--by-formula")).toMatchObject({
    rows: [{ formula: "ask", invocations: 16, output_tokens: 56, cost_usd_estimate: 12, unpriced: 0 }],
  })
})

it("names the line of a budget or sink that cannot be, and of a provider that no budget can see", async () => {
  const mistakes = {
    "[budget]\nday_usd = -1": "must be above zero",
    '[usage]\nprovider = "exec:"': 'must be "local"',
    '[providers.other]\nbase = "builtin:amp"\n[budget]\nday_usd = 1': "no budget counts",
  }
  const asked = Object.entries(mistakes).map(async ([config, message]) => {
    const { stderr } = await makeCity({ "city.toml": config }).gc("config", "show", "--validate")
    expect(stderr).toMatch(new RegExp(`city.toml:2: .*${message}`))
  })
  await Promise.all(asked)
})
