// Slings each real formula of the corpus and plays its agents, using only the command line.
import { cpSync, existsSync, mkdirSync, readFileSync } from "node:fs"
import { isAbsolute, join, relative } from "node:path"
import { describe, expect, it } from "vitest"
import { type Sandbox, makeCity } from "../support/city.ts"
import { type Shown, session, show } from "../support/ledger.ts"
import { NO_SHARED, hasShared, sharedPath } from "../support/shared.ts"

interface Case {
  readonly id: string
  readonly formula: string
  readonly layers: ReadonlyArray<string>
  readonly vars: Readonly<Record<string, string>>
  readonly expect: string
  readonly tags: ReadonlyArray<string>
}

interface Variable {
  readonly name: string
  readonly required?: boolean
  readonly pattern?: string
  readonly enum?: ReadonlyArray<string>
}

interface Recipe {
  readonly vars: ReadonlyArray<Variable>
  readonly steps: ReadonlyArray<{ readonly metadata?: Readonly<Record<string, string>> }>
}

const CORPUS = sharedPath("conformance/formulas")
const cases = (hasShared ? readFileSync(join(CORPUS, "cases.jsonl"), "utf8").trim().split("\n") : [])
  .map((line): Case => JSON.parse(line))
  .filter((known) => known.expect === "ok" && !known.tags.includes("own"))

/** Each layer is a pack that the city imports. */
const cityOf = ({ layers }: Case): Sandbox => {
  const imports = layers.map((_, at) => `[imports.layer${at}]\nsource = "layer${at}"\n`)
  const city = makeCity({ "pack.toml": imports.join("") })
  for (const [at, layer] of layers.entries()) {
    cpSync(join(CORPUS, layer), join(city.path, `layer${at}`), { recursive: true })
    city.write({ [`layer${at}/pack.toml`]: "" })
  }
  return city
}

const valueFor = ({ name, pattern = "", enum: allowed }: Variable): string | undefined =>
  (allowed ?? [`some-${name}`, "1", "1.2.3"]).find((value) => new RegExp(pattern).test(value))

/** Supplies the variables, agents, directories and check scripts that a formula names. */
const addStandIns = async (
  city: Sandbox,
  { formula, vars, layers }: Case,
): Promise<{ flags: Array<string>; agents: Array<string> }> => {
  const plain = await city.json<Recipe>("formula", "show", formula)
  const declared = plain.vars.filter(({ required }) => required)
  const values = {
    ...Object.fromEntries(declared.map((known) => [known.name, valueFor(known)])),
    ...vars,
  }
  const flags = Object.entries(values).flatMap(([name, value]) =>
    name === "issue" ? [] : ["--var", `${name}=${value}`],
  )
  const { steps } = flags.length === 0 ? plain : await city.json<Recipe>("formula", "show", formula, ...flags)
  const named = (key: string): Array<string> =>
    steps.flatMap(
      ({ metadata }) => metadata?.[key]?.replaceAll(/\{\{(\w+)\}\}/g, (_, name: string) => values[name] ?? "") || [],
    )

  const agents = [...new Set(["worker", ...named("gc.run_target")])]
  const tables = agents.map(
    (address) => `[[agent]]\ndir = "${/^(.*)\//.exec(address)?.[1] ?? ""}"\nname = "${address.replace(/.*\//, "")}"\n`,
  )
  city.write({ "city.toml": tables.join("") })
  for (const path of named("gc.check_path")) {
    const file = isAbsolute(path) ? relative(city.path, path) : path.replace(/^\.\./, `layer${layers.length - 1}`)
    city.write({ [file]: "#!/bin/sh\n" })
  }
  for (const path of [...named("work_dir"), ...named("gc.work_dir")]) {
    if (!existsSync(join(city.path, path))) mkdirSync(join(city.path, path))
  }
  return { flags, agents }
}

/** A v1 formula's steps are closed with the bead that it was slung on. */
const finish = async (agent: Sandbox, id: string, molecule: string | undefined): Promise<void> => {
  if (molecule !== undefined) {
    const filter = ["--metadata-field", `gc.root_bead_id=${molecule}`, "--include-gates", "--sort=oldest", "-n0"]
    const steps = await agent.json<Array<Shown>>("bd", "list", ...filter)
    await agent.ok("bd", "close", ...steps.map((step) => step.id), molecule)
  }
  await agent.ok(
    "bd",
    "update",
    id,
    "--set-metadata=gc.outcome=pass",
    "--set-metadata=gc.output_json={}",
    "--status=closed",
  )
}

/** Does one piece of work: an agent's step, or else a check. False if there is none. Whoever had work is asked first. */
const advance = async (city: Sandbox, agents: Array<string>, molecule: string | undefined): Promise<boolean> => {
  for (const [at, name] of agents.entries()) {
    const agent = session(city, name, `session-${name}`)
    const { code, stdout, stderr } = await agent.gc("hook", "--claim")
    expect(stderr).toBe("")
    if (code !== 0) continue
    agents.unshift(...agents.splice(at, 1))
    return finish(agent, stdout.trim(), molecule).then(() => true)
  }
  const [check] = await city.json<Array<Shown>>("ready", "--metadata-field", "gc.kind=ralph")
  if (check) await city.ok("convoy", "control", check.id)
  return check !== undefined
}

describe("a real formula", () => {
  if (!hasShared) it("is worked to its end", (context) => context.skip(NO_SHARED))

  it.each(cases.map((known) => [known.id, known] as const))(
    "%s is slung and worked to a passing end",
    async (_, known) => {
      const city = cityOf(known)
      const { flags, agents } = await addStandIns(city, known)
      const slung = await city.json<Record<string, string>>(
        "sling",
        "worker",
        "Some work",
        "--on",
        known.formula,
        ...flags,
      )
      while (await advance(city, agents, slung["molecule_id"]));
      const { status, metadata } = await show(city, slung["workflow_id"] ?? slung["molecule_id"]!)
      expect([status, metadata["gc.outcome"] ?? "pass", metadata["gc.failure_reason"]]).toEqual([
        "closed",
        "pass",
        undefined,
      ])
    },
  )
})
