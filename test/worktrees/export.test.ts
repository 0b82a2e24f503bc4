import { mkdirSync, symlinkSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { makeDirectory } from "../support/city.ts"

const files = (...names: ReadonlyArray<string>) => Object.fromEntries(names.map((name) => [name, "x"]))

describe("gc runtime workdir-export", () => {
  it("lists files, links and empty directories in order, without stores, secrets or other worktrees", async () => {
    const kept = [
      ".gc/cache/packs.lock",
      ".gc/settings.json",
      "a/z.txt",
      "a.txt",
      "shop/.beads/redirect",
      "store/é.txt",
    ]
    const hidden = [
      ".gc/store/gc.db",
      ".gc/credentials.toml",
      ".gc/runtime/host-id",
      ".gc/launch/mcp.json",
      ".gc/runtimes/tmux/launch",
      ".gc/worktrees/shop/w/a",
      ".gc/a/b.sock",
    ]
    const dir = makeDirectory(
      files(...kept, ...hidden, "shop/.beads/dolt/x", "shop/.beads/.env", "shop/.gc/store/gc.db"),
    )
    mkdirSync(join(dir.path, "t-empty"))
    symlinkSync(".gc/store", join(dir.path, "u-link"))
    expect(await dir.ok("runtime", "workdir-export", ".")).toBe([...kept, "t-empty", "u-link", ""].join("\n"))
  })

  it("gives an awkward name only with --null, and refuses what is no directory", async () => {
    const dir = makeDirectory(files("a\nb", "c"))
    expect(await dir.ok("runtime", "workdir-export", "-0", dir.path)).toBe("a\nb\0c\0")
    expect(await dir.gc("runtime", "workdir-export", ".")).toEqual({
      code: 1,
      stdout: "",
      stderr: expect.stringContaining("Use --null"),
    })
    expect((await dir.gc("runtime", "workdir-export", "c")).stderr).toContain("it is not a directory")
  })
})
