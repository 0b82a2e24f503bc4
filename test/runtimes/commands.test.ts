import { join } from "node:path"
import * as Effect from "effect/Effect"
import { describe, expect, it } from "vitest"
import { readCity } from "../../src/city/config/city.ts"
import { chooseRuntime } from "../../src/city/runtime/choose.ts"
import { cityRuntimeLayer, Runtime } from "../../src/effect.ts"
import { type Files, makeCity, makeDirectory } from "../support/city.ts"
import { PROVIDER } from "./stage.ts"

/** Passes every required check, and runs nothing. `first` are cases that go before its own. */
const least = (first = ""): string => `#!/bin/sh
at="\${0%/*}/$2.up"
case $1 in ${first}
  start) [ ! -e "$at" ] && : >"$at" ;;
  stop) rm -f "$at" ;;
  is-running) [ -e "$at" ] && echo true || echo false ;;
  *) exit 2 ;;
esac`

const packed = (table: string): Files => ({
  "pack.toml": '[pack]\nname = "c"\nschema = 2\n[imports.p]\nsource = "./p"\n',
  "p/pack.toml": `[pack]\nname = "p"\nschema = 2\n${table}`,
  "p/bin/run": least(),
})
const CLOUD = '[runtimes.cloud]\ncommand = "bin/run"\n'

describe("gc runtime check", () => {
  it("passes a sound program, skips what it lacks, and leaves a running session alone", async () => {
    const box = makeDirectory({ "my runtime": least(), "busy.up": "" })
    expect(await box.ok("runtime", "check", "my runtime")).toContain("15 checks: 6 passed, 0 failed, 9 skipped")
    const refused = await box.gc("runtime", "check", "./my runtime", "--session-name", "busy")
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("would stop it") })
  })

  it("holds a pack's runtime to what it declares", async () => {
    const handshake = `protocol) echo '{"version":0,"capabilities":["report-activity"]}' ;;`
    const city = makeCity({ ...packed(`${CLOUD}prompt_delivery = "nudge-fallback"`), "p/bin/run": least(handshake) })
    const { code, stdout } = await city.gc("runtime", "check", "cloud")
    expect(code).toBe(1)
    expect(stdout.match(/^FAIL [^:]+/gm)).toEqual(["FAIL capability report-activity", "FAIL required"])
  })
})

describe("gc runtime conformance", () => {
  it("tests the environment that a program promises", async () => {
    const report = await makeDirectory({ rpp: PROVIDER }).json("runtime", "conformance", "./rpp", "--env")
    expect(report).toMatchObject({
      ok: true,
      summary: { passed: 7, failed: 0, skipped: 1 },
      environment: { summary: { passed: 2, failed: 0, skipped: 3 } },
    })
  })

  it.each([
    ["protocol) echo nonsense ;;", ["PROTOCOL-001"]],
    ['start) : >"$at" ;;', ["LIFECYCLE-002"]],
    ["stop) ;;", ["LIFECYCLE-003"]],
    ['stop) rm "$at" ;;', ["LIFECYCLE-004"]],
    ["is-running) echo yes ;;", ["LIFECYCLE-001", "LIFECYCLE-003", "LIFECYCLE-005"]],
    ['exec) sh; true ;; provision) : >"$at" ;;', ["CONN-001", "PROVISION-001"]],
  ])("names what is broken by %s", async (fault, codes) => {
    const { code, stdout } = await makeDirectory({ rpp: least(fault) }).gc("runtime", "conformance", "./rpp")
    expect([code, stdout.match(/(?<=^FAIL RPP-)\S+/gm)]).toEqual([1, codes])
  })
})

describe("choosing a runtime", () => {
  const choose = (provider: string, files: Files = {}, env = {}) => {
    const { path } = makeCity({ "city.toml": `[session]\nprovider = "${provider}"\n`, ...files })
    return chooseRuntime(readCity(path), { PATH: join(path, "bin"), ...env })
  }

  it("takes tmux where it is installed, unless told otherwise", () => {
    expect(choose("", { "bin/tmux": "#!/bin/sh" }).kind).toBe("tmux")
    expect(choose("").kind).toBe("subprocess")
    expect(choose("tmux", {}, { GC_SESSION: "acp" }).kind).toBe("acp")
    expect(choose("exec:rpp", { "bin/rpp": least() })).toMatchObject({ program: expect.stringMatching(/bin\/rpp$/) })
  })

  it("runs sessions on a pack's runtime", async () => {
    const { path } = makeCity({ "city.toml": '[session]\nprovider = "cloud"\n', ...packed(CLOUD) })
    const program = Effect.flatMap(Runtime, (runtime) =>
      Effect.zipRight(runtime.start("a", { command: "agent", cwd: path, env: {} }), runtime.list),
    )
    expect(await Effect.runPromise(Effect.provide(program, cityRuntimeLayer(path, {})))).toMatchObject([
      { name: "a", state: "running" },
    ])
  })

  it("names the line of what cannot be used", () => {
    expect(() => choose("tmux")).toThrow(/city.toml:2.*not installed/)
    expect(() => choose("clod", packed(CLOUD))).toThrow(/city.toml:2.*Did you mean "cloud"/)
    expect(() => choose("exec:./absent")).toThrow(/city.toml:2.*missing or not executable/)
    expect(() => choose("cloud", packed(`${CLOUD}protocol = 1`))).toThrow(/pack.toml:6.*must be 0/)
    expect(() => choose("cloud", packed(CLOUD.replace("cloud", "tmux")))).toThrow(/built-in/)
    const twice = packed(CLOUD)
    expect(() => choose("cloud", { ...twice, "pack.toml": twice["pack.toml"] + CLOUD })).toThrow(/also declared at/)
  })
})
