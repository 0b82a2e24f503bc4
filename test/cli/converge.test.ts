import { readFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { makeCity, type Sandbox } from "../support/city.ts"
import { breaches } from "../support/contract.ts"
import { eventually } from "../support/engine.ts"
import { expectRefusal, session } from "../support/ledger.ts"
import { hasShared } from "../support/shared.ts"

const STEPS =
  '[[steps]]\nid = "write"\ntitle = "Write {{topic}}"\n[[steps]]\nid = "polish"\ntitle = "Polish"\nneeds = ["write"]\n[vars]\ntopic = "it"\n'
const FILES = {
  "agents/writer/agent.toml": "",
  "formulas/old.toml": `formula = "old"\n${STEPS}`,
  "formulas/new.toml": `formula = "new"\nrequires = { formula_compiler = ">=2.0.0" }\n${STEPS}`,
  "formulas/bare.toml": 'formula = "bare"\ndescription = "Just do it"\nphase = "vapor"',
}

const converge = async (city: Sandbox, word: string, ...args: ReadonlyArray<string>) => {
  const result = await city.json<Record<string, string>>("converge", word, ...args)
  if (hasShared) expect(breaches(`converge/${word}`, result)).toEqual([])
  return result
}
const create = async (city: Sandbox, formula: string, flags = "") =>
  (await converge(city, "create", "--formula", formula, "--target", "writer", ...flags.split(" ").filter(Boolean)))[
    "bead_id"
  ]!
const stateOf = async (city: Sandbox, id: string) => {
  const status = await converge(city, "status", id)
  return `${status["convergence.terminal_reason"] ?? status["convergence.state"]} ${status["convergence.iteration"]}`
}
/** Does the agent's next step, once there is one. */
const work = async (city: Sandbox, ...more: ReadonlyArray<string>) => {
  const id = await eventually(async () => (await city.ok("hook", "writer", "--claim")).trim())
  return (
    await city.json<[{ title: string; description: string }]>("bd", "update", id, "--status", "closed", ...more)
  )[0]
}

describe("a convergence loop", () => {
  it.each(["old", "new"])("repeats the %s kind of formula until a person approves it", async (formula) => {
    const city = makeCity(FILES)
    const id = await create(city, formula, "--var topic=poems --max-iterations 2")
    expect((await city.gc("converge", "approve", id)).stderr).toContain("not waiting for a person")
    expect([(await work(city)).title, (await work(city)).title]).toEqual(["Write poems", "Polish"])
    expect(await converge(city, "list")).toMatchObject({ entries: [{ id, state: "waiting_manual", iteration: "1/2" }] })
    await converge(city, "iterate", id, "--feedback", "Make it rhyme")
    expect((await work(city)).description).toContain("Make it rhyme")
    await work(city)
    expect((await city.gc("converge", "iterate", id)).stderr).toContain("all 2 of its iterations")
    await converge(city, "approve", id)
    expect(await stateOf(city, id)).toBe("approved 2")
  })

  it("takes no verdict from a session that did the work", async () => {
    const city = makeCity(FILES)
    const [id, me] = [await create(city, "new"), session(city, "writer", "one")]
    for (let steps = 0; steps < 2; steps++) await work(me)
    const [{ id: gate }] = await city.json<[{ id: string }]>("bd", "gate", "list")
    for (const args of [
      ["converge", "approve", id],
      ["bd", "gate", "resolve", gate],
      ["bd", "close", gate, "--force"],
    ])
      await expectRefusal(me, args, "not its to give")
    await session(city, "mayor", "two").ok("converge", "approve", id)
    expect(await stateOf(city, id)).toBe("approved 1")
  })

  it("waits for its trigger, tells its gate the agent's verdict, and ends at its limit", async () => {
    const city = makeCity({
      ...FILES,
      "gate.sh":
        '#!/bin/sh\necho "$GC_BEAD_ID $GC_ITERATION/$GC_MAX_ITERATIONS $GC_AGENT_VERDICT" | tee -a seen\nexit 1\n',
      "trigger.sh": "#!/bin/sh\ntest -e go\n",
    })
    const id = await create(
      city,
      "bare",
      "--gate hybrid --gate-condition gate.sh --trigger event --trigger-condition trigger.sh --max-iterations 2",
    )
    expect(
      await Promise.all([stateOf(city, id), converge(city, "test-trigger", id), converge(city, "test-gate", id)]),
    ).toMatchObject([
      "waiting_trigger 1",
      { outcome: "fail", exit_code: 1 },
      { mode: "hybrid", outcome: "fail", stdout: `${id} 1/2 block\n` },
    ])
    await city.start("worker").printed("serving")
    expect((await city.gc("hook", "writer")).code).toBe(1)
    city.write({ go: "", seen: "" })
    for (const verdict of ["approve-with-risks", "great"]) {
      await work(city)
      await work(city, "--set-metadata", `convergence.agent_verdict=${verdict}`)
    }
    await eventually(async () => expect(await stateOf(city, id)).toBe("no_convergence 2"))
    expect(readFileSync(join(city.path, "seen"), "utf8")).toBe(`${id} 1/2 approve-with-risks\n${id} 2/2 block\n`)

    const again = (await converge(city, "retry", id, "--max-iterations", "3"))["new_bead_id"]!
    await converge(city, "stop", again)
    expect(await converge(city, "status", again)).toMatchObject({
      "convergence.terminal_reason": "stopped",
      "convergence.max_iterations": "3",
      "convergence.retry_source": id,
    })
  })

  it("does what it was told to when its gate takes too long", async () => {
    const city = makeCity({ ...FILES, "slow.sh": "#!/bin/sh\nsleep 600\n", "quick.sh": "#!/bin/sh\n" })
    const slow = (action: string) =>
      create(
        city,
        "bare",
        `--gate condition --gate-condition slow.sh --gate-timeout 20ms --gate-timeout-action ${action}`,
      )
    const ids = [
      await create(city, "bare", "--gate condition --gate-condition quick.sh"),
      ...(await Promise.all(["manual", "terminate", "iterate"].map(slow))),
    ]
    await city.ok("bd", "close", ...(await city.json<Array<{ id: string }>>("bd", "ready")).map(({ id }) => id))
    city.start("worker")
    await eventually(async () =>
      expect(await Promise.all(ids.map((id) => stateOf(city, id)))).toEqual([
        "approved 1",
        "waiting_manual 1",
        "no_convergence 1",
        "active 2",
      ]),
    )
  })

  it("refuses what could not work, and writes nothing", async () => {
    const city = makeCity(FILES)
    const refusals = {
      "--gate condition": "needs --gate-condition",
      "--gate condition --gate-condition nope.sh": "nope.sh does not exist",
      "--max-iterations 0": "from 1 to",
      "--evaluate-prompt nope.md": "nope.md",
    }
    for (const [{ stderr }, cause] of await Promise.all(
      Object.entries(refusals).map(
        async ([flags, said]) =>
          [
            await city.gc("converge", "create", "--formula", "new", "--target", "writer", ...flags.split(" ")),
            said,
          ] as const,
      ),
    ))
      expect(stderr).toContain(cause)
    expect(await city.json("bd", "list", "--all")).toEqual([])
  })
})
