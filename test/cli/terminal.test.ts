import { execFile } from "node:child_process"
import { chmodSync, lstatSync, readFileSync, rmSync, statSync, symlinkSync } from "node:fs"
import { dirname, join } from "node:path"
import { promisify } from "node:util"
import { describe, expect, it } from "vitest"
import { cleanEnv, GC, makeCity, makeDirectory, type Sandbox } from "../support/city.ts"
import { breaches } from "../support/contract.ts"
import { hasShared } from "../support/shared.ts"

const run = async ({ path }: Sandbox, program: string, args: ReadonlyArray<string>, more = {}) => {
  const PATH = `${join(dirname(GC), "lib/gascity-tools")}:${cleanEnv["PATH"]}`
  const env = { ...cleanEnv, PATH, GC_HOME: `${path}-home`, HOME: path, TERM: "xterm", NO_COLOR: "", ...more }
  return (await promisify(execFile)(program, args, { cwd: path, env })).stdout
}

/** What a terminal of this width is sent. */
const onTerminal = (city: Sandbox, width: number, command: string, env = {}) =>
  run(city, "script", ["-qec", `stty cols ${width}; ${command}`, "/dev/null"], env)

describe.runIf(process.platform === "linux")("on a terminal", () => {
  it("fits a table to its width, and uses colour unless NO_COLOR is set", async () => {
    const city = makeCity({ "agents/w/agent.toml": "", "formulas/f.toml": 'formula = "f"\nphase = "vapor"' })
    const title = `漢字 \u001b[31m\u009b2J\u202e${"a long title ".repeat(12)}end`
    const id = (await city.ok("converge", "create", "--formula", "f", "--target", "w", "--title", title)).trim()
    await city.ok("bd", "close", (await city.ok("hook", "w", "--claim")).trim())
    const [coloured, plain, piped, json] = await Promise.all([
      onTerminal(city, 100, "gc converge list"),
      onTerminal(city, 100, "gc converge list", { NO_COLOR: "1" }),
      city.ok("converge", "list"),
      city.ok("bd", "show", id, "--json"),
    ])
    expect(
      coloured
        .split("\u001b")
        .slice(1)
        .map((rest) => rest.slice(0, rest.indexOf("m"))),
    ).toEqual(["[33", "[0"])
    expect(Math.max(...plain.split("\r\n").map((line) => line.length))).toBeLessThanOrEqual(98)
    expect(plain.split(/\s+/)).toEqual(piped.split(/\s+/))
    expect(piped.trim().split("\n")).toHaveLength(2)
    for (const text of [plain, piped, json])
      for (const control of ["\u001b", "\u009b", "\u202e"]) expect(text).not.toContain(control)
    expect(JSON.parse(json)).toMatchObject([{ title }])
  })
})

describe("completion", () => {
  it("offers commands, flags, values, live ids and names in bash", async () => {
    const city = makeCity({ "agents/writer/agent.toml": "", "formulas/fix.toml": 'formula = "fix"' })
    const [open, done] = await Promise.all(
      ["$(touch pwned)", "Done"].map(async (title) => (await city.json<{ id: string }>("bd", "create", title)).id),
    )
    await city.ok("bd", "close", done!)
    const offered = async (line: string) => {
      const script =
        'source <(gc completion bash); COMP_WORDS=(gc "$@"); COMP_CWORD=$#; _gc_complete; echo "${COMPREPLY[*]}"'
      return (await run(city, "bash", ["-c", script, "bash", ...line.split(" ")])).trim()
    }
    const cases = {
      sess: "session",
      "session pe": "peek",
      "sling --dry": "--dry-run",
      "sling w": "writer",
      "sling writer x --on f": "fix",
      "bd show ": open,
      "converge create --gate h": "hybrid",
      "why wr": "writer",
    }
    expect(await Promise.all(Object.keys(cases).map(offered))).toEqual(Object.values(cases))
  })

  it("is installed once and removed again, leaving the rest of a linked start-up file as it was", async () => {
    const mine = "export A=é\r\nalias b=c\n"
    const home = makeDirectory({ "dotfiles/bashrc": mine })
    symlinkSync("dotfiles/bashrc", join(home.path, ".bashrc"))
    symlinkSync("dotfiles/bashrc", join(home.path, ".bash_profile"))
    const shell = home.with({ env: { HOME: home.path, SHELL: "/bin/bash", ZDOTDIR: "", XDG_CONFIG_HOME: "" } })
    chmodSync(join(home.path, "dotfiles/bashrc"), 0o666)
    for (let twice = 0; twice < 2; twice++) await shell.ok("shell", "install")
    expect(await run(home, "bash", ["-c", "source .bashrc; complete -p gc; grep -c source .bashrc"])).toMatch(
      /_gc_complete gc\n1\n$/,
    )
    const status = await shell.json("shell", "status")
    expect(status).toMatchObject({ installed: true })
    if (hasShared) expect(breaches("shell/status", status)).toEqual([])
    await shell.ok("shell", "remove")
    expect([
      readFileSync(join(home.path, ".bashrc"), "utf8"),
      lstatSync(join(home.path, ".bashrc")).isSymbolicLink(),
      statSync(join(home.path, ".bashrc")).mode & 0o777,
    ]).toEqual([mine, true, 0o666])
    rmSync(join(home.path, "dotfiles/bashrc"))
    await shell.ok("shell", "install")
    expect(readFileSync(join(home.path, "dotfiles/bashrc"), "utf8")).toContain("gc shell completion")
  })
})
