import { existsSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { readAgentScript } from "../../src/city/script/read.ts"
import { makeCity, makeDirectory } from "../support/city.ts"
import { create, show } from "../support/ledger.ts"

const turn = (hook: string, ...actions: ReadonlyArray<string>): string =>
  `  - when: { hook: ${hook} }\n    do:\n${actions.map((action) => `      - ${action}\n`).join("")}`
const script = (...turns: ReadonlyArray<string>): string => `schema_version: v1\nturns:\n${turns.join("")}`
const agentIn = (text: string) =>
  makeCity({ "agents/worker/agent.toml": "", "s.yaml": text }).with({ env: { GC_AGENT: "worker" } })

describe("gc agent-script", () => {
  it("takes one turn on a bead, whose text stays text", async () => {
    const text = script(
      turn(
        "has_work",
        'bd_claim: "{bead.id}"',
        `shell: printf '%s|%s' "$GC_SCRIPT_BEAD_TITLE" "$GC_SCRIPT_BEAD_METADATA_PR_URL" > seen`,
        'bd_update: { id: "{bead.id}", status: closed, notes: "{bead.title}", metadata: { by: "{alias}", v: 1.10 } }',
        'mail_send: { to: human, subject: "{bead.title}", body: "{bead.metadata.pr.url}" }',
        "exit: 3",
        "log: never",
      ),
    )
    const city = agentIn(`\uFEFF${text}setup:\n  - log: I am {alias}\n`.replaceAll("\n", "\r\n"))
    const title = "--help $(touch made) `touch made`; {alias} 'é\""
    const id = await create(city, "--assignee=worker", '--metadata={"pr.url":"-x y"}', "--", title)
    const { code, stdout, stderr } = await city.gc("agent-script", "--script", "s.yaml")
    expect({ code, stderr }).toEqual({ code: 3, stderr: "" })
    expect(stdout).toMatch(/^I am worker\n/)
    expect(stdout).not.toContain("never")
    expect(readFileSync(join(city.path, "seen"), "utf8")).toBe(`${title}|-x y`)
    expect(existsSync(join(city.path, "made"))).toBe(false)
    expect(await show(city, id)).toMatchObject({
      status: "closed",
      notes: title,
      metadata: { by: "worker", v: "1.10" },
    })
    expect(await city.json("mail", "inbox", "human")).toMatchObject({ messages: [{ subject: title, body: "-x y" }] })
  })

  it("gives each member of a pool a bead of its own", async () => {
    const city = agentIn(
      script(turn("has_work", 'bd_claim: "{bead.id}"', 'log: "{bead.title}"'), turn("empty", "log: idle")),
    )
    for (const title of ["a", "b"]) await city.ok("sling", "worker", title)
    const members = [1, 2, 3].map((slot) => city.with({ env: { GC_SESSION_NAME: `worker-${slot}` } }))
    const said = await Promise.all(members.map((member) => member.ok("agent-script", "--script", "s.yaml")))
    expect(said.toSorted()).toEqual(["a\n", "b\n", "idle\n"])
  })

  it("stops at an action that fails, and does not take a broken hook for an empty one", async () => {
    const city = agentIn(script(turn("empty", "log: idle", "shell: exit 7", "log: never")))
    const run = ["agent-script", "--script", "s.yaml"]
    expect(await city.gc(...run)).toEqual({ code: 1, stdout: "idle\n", stderr: "s.yaml:6: shell: exited with 7\n" })
    const lost = await city.with({ env: { GC_AGENT: "nobody" } }).gc(...run)
    expect(lost).toEqual({ code: 1, stdout: "", stderr: expect.stringContaining('no agent "nobody"') })
  })

  it.each([
    [script(turn("has_work", "log: a", "shell: echo {bead.title}")), "6: shell cannot hold {bead.title}"],
    [script(turn("empty", "shell: echo {alias}")), "5: shell cannot hold {alias}"],
    [script(turn("empty", "log: on {bead.id}")), '5: log holds {bead.id}, and there is no bead in "empty"'],
    [script(turn("has_work", "log: a {bead.titel}")), "5: log holds {bead.titel}"],
    [script(turn("has_work", "bd_claim: {bead.id}")), "5: bd_claim must be text. Put it in quotes."],
    [script(turn("has_work", "shel: ls")), '5: shel is not an action. Did you mean "shell"?'],
    [script(turn("has_work", "{ log: a, exit: 0 }")), "5: an item of do must have exactly one of"],
    [
      script(turn("has_work", "bd_update: { id: a, asignee: b }")),
      '5: asignee is not a key here. Did you mean "assignee"?',
    ],
    [script(turn("has_work", "bd_update: { status: closed }")), "5: id is missing"],
    [script(turn("has_work", "exit: 256")), "5: exit must be a whole number from 0 to 255"],
    [script(turn("busy", "exit: 0")), "3: when must be hook: has_work, or hook: empty"],
    ["schema_version: v1\nsetup:\n  - bd_claim: a\n", "3: bd_claim is for a turn, not for setup"],
    ["schema_version: v2\n", "1: schema_version must be v1"],
    ["schema_version: v1\nturns: []\nturns: []\n", "3: invalid YAML"],
  ])("names the line of a mistake before anything runs: %#", async (text, message) => {
    const { path } = makeDirectory({ "s.yaml": text })
    await expect(readAgentScript(join(path, "s.yaml"))).rejects.toThrow(`s.yaml:${message}`)
  })
})
