import { dirname, relative } from "node:path"
import { expect, it } from "vitest"
import { filesUnder } from "../../src/city/lint/find.ts"
import { resolve } from "../../src/cli/frontend/resolve.ts"
import { root } from "../../src/cli/root.ts"
import { makeDirectory } from "../support/city.ts"
import { breaches } from "../support/contract.ts"
import { create, step, workflow } from "../support/ledger.ts"
import { NO_SHARED, hasShared, sharedPath } from "../support/shared.ts"

/** The commands that we have and that upstream has a schema for, as `convoy/create`. */
const builtWithSchemas = async (): Promise<Array<string>> => {
  const directory = sharedPath("conformance/json-schemas")
  const files = filesUnder(directory).filter((file) => file.endsWith("/result.schema.json"))
  const found = await Promise.all(files.map((file) => resolve(root, relative(directory, dirname(file)).split("/"))))
  const built = found.filter(({ command, rest }) => command.run && rest.length === 0).map(({ path }) => path.join("/"))
  // These need a running session, a loop, a service or a home directory, so their own tests check them.
  return built.filter(
    (name) => !/^(session|wait|nudge|runtime|handoff|trace|analyze|converge|shell|service)\b/.test(name),
  )
}

it("prints JSON that meets upstream's schema, and nothing on stderr, for every command that has one", async (context) => {
  context.skip(!hasShared, NO_SHARED)
  const city = makeDirectory({
    "formulas/f.toml": workflow("f", step("a") + step("b", 'needs = ["a"]')),
    "orders/o.toml": '[order]\nformula = "f"\npool = "worker"\ntrigger = "cooldown"\ninterval = "1h"',
    "api/README": "A project",
    "skills/s/SKILL.md": "A skill",
    "mcp/m.toml": 'name = "m"\ncommand = "true"',
  })
  const covered = new Set<string>()
  const validate = async (schema: string, args: ReadonlyArray<string>): Promise<Record<string, string>> => {
    const { stdout, stderr } = await city.gc(...args, "--json")
    const values: Array<Record<string, string>> = stdout
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line))
    const said = `${args.join(" ")}: ${stdout.slice(0, 300)}`
    expect
      .soft(
        values.flatMap((value) => breaches(schema, value)),
        said,
      )
      .toEqual([])
    expect.soft(values[0]!["error"] !== undefined, said).toBe(schema === "failure")
    if (schema !== "failure") expect.soft(stderr, said).toBe("")
    covered.add(schema)
    return values[0]!
  }
  /** Runs a command line whose words have no spaces, and then `more`. */
  const check = async (line: string, ...more: ReadonlyArray<string>): Promise<Record<string, string>> =>
    validate((await resolve(root, line.split(" "))).path.join("/"), [...line.split(" "), ...more])
  const together = (...lines: ReadonlyArray<string>) => Promise.all(lines.map((line) => check(line)))

  await check("init --name shop --default-provider claude --no-start")
  await together("version", "formula list", "formula show mol-do-work", "hook worker --claim", "order check")
  await together("config show", "config explain --provider claude", "lint .", "import status", "prime worker")
  const [a, b, c] = await Promise.all([create(city, "A", "--notes", "n"), create(city, "B"), create(city, "C")])
  const [{ convoy_id: convoy }, { convoy_id: owned }, { root_id: run }] = await Promise.all([
    check(`convoy create C ${a}`),
    check("convoy create D --owned"),
    check(`formula cook f --attach ${b}`),
    city.ok("bd", "dep", "add", a, b, "-t", "related"),
  ])
  await together(`graph ${run} ${convoy}`, `convoy add ${convoy} ${c}`, `convoy target ${owned} main`, "order run o")
  await together("convoy list", `convoy status ${convoy}`, "convoy stranded", "skill list", "mcp list --agent worker")
  await Promise.all([
    together(`sling worker ${convoy}`, "sling worker f -f"),
    check("sling worker", "some text"),
    check("sling worker --on f -n", "more text"),
  ])
  await together("hook worker --claim", "order list", "order show o", "order history", "event emit deploy.done")
  await together("ready", "ready --status in_progress", "events", "beads health", `convoy land ${owned}`)
  await together(`beads metadata-cas ${a} --store-ref city:shop --key k --expected= --next v`, `convoy close ${convoy}`)
  await Promise.all([
    check("convoy check"),
    validate("failure", ["sling", "nobody", a]),
    validate("failure", ["bd", "show", "none"]),
  ])
  const { id: mail } = await check("mail send human hello")
  await together(`mail reply ${mail} -m hi`, `mail peek ${mail}`, `mail thread ${mail}`, "mail inbox", "mail count")
  await together(`mail read ${mail}`, `mail mark-read ${mail}`, `mail mark-unread ${mail}`)
  await together(`mail archive ${mail}`, `mail delete ${mail}`)
  await together("rig add api --name api", "agent add --name helper")
  await together("rig suspend api", "agent list", "rig list")
  await together("agent suspend helper", "rig status api")
  for (const line of ["rig resume api", "agent resume helper", "rig remove api", "suspend"]) await check(line)
  // While the city is suspended, so that no agent starts.
  await together("supervisor start", "register", "start")
  await together("doctor", "status", "cities", "cities list", "reload", "supervisor status", "supervisor reload")
  for (const line of ["restart", "unregister", "stop", "supervisor stop --wait", "resume"]) await check(line)

  expect((await builtWithSchemas()).filter((name) => !covered.has(name))).toEqual([])
})
