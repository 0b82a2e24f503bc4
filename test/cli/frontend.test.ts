import { spawnSync } from "node:child_process"
import { chmodSync, mkdirSync, readFileSync, readdirSync, statSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import type { Command } from "../../src/cli/frontend/command.ts"
import { resolve } from "../../src/cli/frontend/resolve.ts"
import { tokensOf } from "../../src/cli/frontend/run.ts"
import { root } from "../../src/cli/root.ts"
import { GC, cleanEnv, makeCity, makeDirectory } from "../support/city.ts"

const below = async (command: Command): Promise<Array<Command>> => {
  const children = await Promise.all(Object.values(command.subcommands ?? {}).map((load) => load()))
  return [command, ...(await Promise.all(children.map(below))).flat()]
}

describe("help", () => {
  it("is short, the same however it is asked for, and needs no city", async () => {
    const directory = makeDirectory()
    const help = await directory.ok("help", "bd", "close")
    expect(help).toMatch(/Usage:\n {2}gc bd close <id>\.\.\. \[flags\]\n\nExamples:/)
    expect(await directory.ok("bd", "close", "--help")).toBe(help)
    expect(await directory.ok("bd", "-h", "close")).toBe(help)
    expect((await directory.ok()).split("\n").length).toBeLessThan(90)
  })

  it("has examples for every command, which the parser accepts", async () => {
    for (const command of (await below(root)).filter(({ run }) => run)) {
      expect(command.examples, command.summary).toBeDefined()
      for (const example of command.examples ?? []) {
        const words = example.slice(example.indexOf("gc ") + 3).match(/"[^"]*"|'[^']*'|\S+/g) ?? []
        expect(tokensOf(await resolve(root, words)).problems, example).toEqual([])
      }
    }
  })
})

describe("a failure", () => {
  it("suggests the command that was meant", async () => {
    const directory = makeDirectory()
    expect(await directory.gc("slng")).toMatchObject({ code: 1, stderr: expect.stringContaining(`mean "gc sling"`) })
    expect((await directory.gc("help", "bd", "clsoe")).stderr).toContain('Did you mean "gc bd close"?')
  })

  it("is JSON on stdout when --json stands anywhere", async () => {
    const { code, stdout, stderr } = await makeDirectory().gc("version", "--bogus", "--json")
    expect(code).toBe(1)
    expect(stderr).toContain("unknown flag --bogus")
    expect(JSON.parse(stdout)).toMatchObject({ ok: false, error: { code: "command_failed", exit_code: 1 } })
  })

  it("says when a command has no JSON", async () => {
    const { stdout } = await makeDirectory().gc("help", "--json")
    expect(JSON.parse(stdout)).toMatchObject({ error: { code: "json_unsupported" } })
  })

  it("says how to get a city when there is none", async () => {
    expect((await makeDirectory().gc("bd", "list")).stderr).toContain("gc init")
  })
})

describe("output", () => {
  const LARGE = "x".repeat(2 ** 21)

  it("is whole when it is large, and quiet when the reader leaves", async () => {
    const city = makeCity({ "body.md": LARGE })
    const { id } = await city.json<{ id: string }>("bd", "create", "large", "--body-file", "body.md")
    expect(await city.json("bd", "show", id)).toMatchObject([{ description: LARGE }])

    const script = '"$0" "$1" bd show "$2" | head -c 1'
    const piped = spawnSync("sh", ["-c", script, process.execPath, GC, id], { cwd: city.path, env: cleanEnv })
    expect([piped.stdout.length, piped.stderr.toString()]).toEqual([1, ""])
  })

  it("drops terminal controls for people, and keeps them in JSON", async () => {
    const city = makeCity()
    const title = "a\x1b[2Jb\x1b]0;owned\x07c\rd\u202e"
    const { id } = await city.json<{ id: string }>("bd", "create", title)
    expect(await city.ok("bd", "list")).toMatch(/ abcd\n$/)
    expect(await city.json("bd", "show", id)).toMatchObject([{ title }])
  })
})

describe("the code cache", () => {
  const setUp = (): { version: (...flags: Array<string>) => Promise<string>; cache: string } => {
    const directory = makeDirectory()
    const gc = directory.with({ env: { TMPDIR: directory.path } })
    return {
      version: (...flags) => gc.ok("version", ...flags),
      cache: join(directory.path, `gascity-ts-${process.getuid?.()}`),
    }
  }

  it("is written once for each way of using a command, and replaced if it is spoiled", async () => {
    const { version, cache } = setUp()
    const printed = await version()
    const file = join(cache, readdirSync(cache)[0]!)
    const first = statSync(file).ino
    await version()
    expect(statSync(file).ino).toBe(first)
    await version("--json")
    expect(statSync(file).ino).not.toBe(first)

    writeFileSync(file, `${readFileSync(file, "latin1").split("\n")[0]}\nnot code`)
    expect(await version()).toBe(printed)
    expect(statSync(file).size).toBeGreaterThan(1000)
  })

  it("is not kept where others can write, or where nobody can", async () => {
    const open = setUp()
    mkdirSync(open.cache)
    chmodSync(open.cache, 0o777)
    await open.version()
    expect(readdirSync(open.cache)).toEqual([])

    const blocked = setUp()
    writeFileSync(blocked.cache, "")
    expect(await blocked.version()).toMatch(/^\d+\.\d+\.\d+\n$/)
  })
})
