import { existsSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { makeCity, type Sandbox } from "../support/city.ts"
import { create, expectRefusal, session, show, step, workflow } from "../support/ledger.ts"

const AFTER_A = 'needs = ["a"]'
const CHECK = 'check = { max_attempts = 2, check = { mode = "exec", path = "check.sh" } }'
const SKIP = ["mol", "step", "done", "--skip-next"]

const joined = async (formula: string): Promise<{ city: Sandbox; me: Sandbox; root: string }> => {
  const city = makeCity({ "formulas/f.toml": formula, "check.sh": "#!/bin/sh\n" })
  const { root_id: root } = await city.json<{ root_id: string }>("formula", "cook", "f")
  const me = session(city, "worker", "one")
  await me.ok("mol", "attach", root)
  return { city, me, root }
}

describe("a step that is done", () => {
  it("passes on its output, and may skip a plain step", async () => {
    const steps = step("a") + step("b", AFTER_A) + step("c", 'needs = ["b"]')
    const run = async (formula: string): Promise<void> => {
      const { me, root } = await joined(formula)
      expect(await me.json(...SKIP, "--output", "47 files")).toMatchObject({
        step: { ref: "a", status: "completed", output: "47 files" },
        skipped: { ref: "b", status: "skipped" },
        next: { ref: "c", status: "in_progress", agent: "one" },
      })
      expect(await me.json("mol", "step", "done", "--output", '{"n":1}')).toMatchObject({ status: "completed" })
      expect(await me.json("mol", "squash", root)).toMatchObject({
        squashed: 2,
        outputs: { a: "47 files", c: { n: 1 } },
      })
    }
    await Promise.all([run(workflow("f", steps)), run(`formula = "f"\n${steps}`)])
  })

  it("cannot skip round a check, a gate or a command, and then changes nothing", async () => {
    const cases = [
      [step("a") + step("b", AFTER_A, CHECK), "only the engine closes it"],
      [step("a", CHECK) + step("b", AFTER_A), "waits for the verdict"],
      [step("a") + step("b", AFTER_A, 'gate = { type = "human" }'), "Nothing was changed"],
      [step("a") + step("b", AFTER_A, 'exec = { command = "true" }'), "it is a command"],
    ] as const
    await Promise.all(
      cases.map(async ([steps, why]) => expectRefusal((await joined(workflow("f", steps))).me, SKIP, why)),
    )
  })

  it("is never another's, and a molecule is not burned unasked", async () => {
    const { city, root } = await joined(workflow("f", step("a") + step("b", AFTER_A)))
    const other = session(city, "worker", "two")
    await Promise.all([
      expectRefusal(other, ["mol", "step", "done", `${root}.1`], "is not yours"),
      expectRefusal(other, ["mol", "step", "done", root], "is yours to do now"),
      expectRefusal(other, ["mol", "detach", root], "is not in"),
      expectRefusal(other, ["mol", "burn", root], "--force"),
    ])
  })
})

describe("gc formula create", () => {
  it("asks for steps, and replaces a file only with --force", async () => {
    const city = makeCity()
    const answers = city.with({ stdin: "Ships it\nBuild\necho built\nShip\necho shipped\n7\n1\n\n" })
    await answers.ok("formula", "create", "ship")
    expect(await city.ok("formula", "run", "ship")).toMatch(/built[^]*shipped[^]*passed/)
    const shorter = city.with({ stdin: "Less\nBuild\n" })
    expect((await shorter.gc("formula", "create", "ship")).stderr).toContain("--force")
    expect(readFileSync(join(city.path, "formulas/ship.toml"), "utf8")).toContain("Ships it")
    expect(await shorter.json("formula", "create", "ship", "--force")).toMatchObject({ steps: 1 })
  })

  it("names the file, line and cause of a mistake, and writes nothing", async () => {
    const files = {
      "typo.yaml": [
        "steps:\n- {id: build, title: B}\n- id: b\n  title: B\n  needs: [biuld]\n",
        /typo.yaml:5: .*"build"/,
      ],
      "broken.yaml": ["steps:\n- id: a\n  title: a: b\n", /broken.yaml:3: invalid YAML/],
      "ring.yaml": [
        "steps:\n- {id: a, title: A, needs: [b]}\n- {id: b, title: B, needs: [a]}\n",
        /ring.yaml:\d: .*cycle/,
      ],
      "odd.json": ['{"steps": [\n{"id": "a", "title": 1}]}', /odd.json:2: .*title must be a string/],
      "pasted.yaml": ["```yaml\nsteps: []\n```\n", /pasted.yaml:1: .*Remove the Markdown fence/],
      "empty.yaml": ["", /empty.yaml: a formula is a mapping/],
    } as const
    const city = makeCity(Object.fromEntries(Object.entries(files).map(([name, [text]]) => [name, text])))
    await Promise.all(
      Object.entries(files).map(async ([name, [, said]]) =>
        expect((await city.gc("formula", "create", "f", "--from", name)).stderr).toMatch(said),
      ),
    )
    expect(existsSync(join(city.path, "formulas"))).toBe(false)
  })

  it("copies a molecule that was made by hand, which can also be worked and burned", async () => {
    const city = makeCity()
    const root = await create(city, "By hand", "-t", "epic")
    const first = await create(city, "First", "--parent", root)
    const second = await create(city, "Second", "--parent", root, "--deps", first)
    await city.ok("formula", "create", "copy", "--from-molecule", root)
    expect(await city.ok("formula", "show", "copy")).toContain("copy.step-2: Second [needs: copy.step-1]")
    expect(await city.json("mol", "step", "done", root)).toMatchObject({ step: { id: first }, next: { id: second } })
    const below = await create(city, "Below", "--parent", second)
    await create(city, "Sign off", "-t", "gate", "--parent", root)
    await expectRefusal(city, ["formula", "create", "gated", "--from-molecule", root], "is a gate")
    await city.ok("mol", "burn", root, "--force")
    for (const id of [second, below])
      expect(await show(city, id)).toMatchObject({ status: "closed", metadata: { "gc.outcome": "canceled" } })
  })
})
