import { createHash } from "node:crypto"
import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { basename, join } from "node:path"
import { parse } from "smol-toml"
import { expect, it } from "vitest"
import { breaches } from "../support/contract.ts"
import { NO_SHARED, hasShared, sharedPath } from "../support/shared.ts"
import { type World, importing, makeWorld, packFiles } from "./world.ts"

const locked = (world: World): Record<string, unknown> => ({ ...(parse(world.read("packs.lock")!)["packs"] as object) })
const keyOf = (url: string, commit: string): string =>
  createHash("sha256")
    .update(url + commit)
    .digest("hex")

it("adds a pack with what it imports, holds it at the lock, upgrades it within its range, and removes it", async () => {
  const before = '# Ours.\r\n[pack]\r\nname = "town" # keep\r\nschema = 2\r\n'
  const world = makeWorld({ "pack.toml": before })
  const [base, packs] = [world.repository("acme/base"), world.repository("acme/packs")]
  base.commit(packFiles("base"), "v0.3")
  const first = packs.commit(packFiles("review", importing("base", base.url, ">=0.1, <1.0"), "a/review"), "v1.2.0")
  const source = "git@github.com:acme/packs.git//a/review"

  await world.ok("import", "add", source)
  expect(world.read("pack.toml")).toBe(`${before}\r\n${importing("review", source, "^1.2").replaceAll("\n", "\r\n")}`)
  expect(locked(world)).toMatchObject({ [source]: { version: "1.2.0", commit: first }, [base.url]: { version: "0.3" } })
  expect(world.cached().map((path) => basename(path))).toContain(keyOf("git@github.com:acme/packs.git", first))
  expect(await world.ok("formula", "list")).toMatch(/base\n[^]*review\n/)
  expect(await world.ok("import", "why", "base")).toMatch(/present transitively[^]*via: review -> base\n/)
  expect(await world.ok("import", "list", "--tree")).toMatch(/^review 1\.2\.0 \(\^1\.2\) - .*\n {2}base 0\.3 /)

  const newer = packs.commit({}, "v1.10.0")
  packs.commit({}, "v1.11.0-rc.1")
  packs.commit({}, "v2.0.0")
  const lock = world.read("packs.lock")
  rmSync(join(world.path, "home"), { recursive: true })
  expect((await world.gc("formula", "list")).stderr).toMatch(/pack\.toml:7: .*Run "gc import install"/)
  await Promise.all([world.ok("import", "install"), world.ok("import", "install")])
  expect(world.read("packs.lock")).toBe(lock)
  expect(world.cached("staging")).toEqual([])

  expect(await world.ok("import", "upgrade", "review")).toContain("review: 1.2.0 -> 1.10.0")
  const status = await world.json("import", "status")
  expect(status["imports"]).toMatchObject([{ name: "pack:review", kind: "remote", pin: { commit: newer } }])
  if (hasShared) expect(breaches("import/status", status)).toEqual([])

  const elsewhere = world.with({ cwd: "" })
  expect(await elsewhere.ok("import", "prune", "--apply")).toContain("Deleted 0")
  expect(await elsewhere.ok("import", "prune", "--keep-days=0")).toContain("Would delete 1 checkout(s), keeping 2")
  expect(world.cached()).toHaveLength(3)
  await elsewhere.ok("import", "prune", "--keep-days=0", "--apply")
  expect(await world.ok("import", "check")).toContain("OK: 2 remote")

  await world.ok("import", "remove", "review")
  expect([world.read("pack.toml"), locked(world)]).toEqual([before, {}])
})

it("follows a tree URL's branch for one rig, and pins a committed local pack", async () => {
  const world = makeWorld({
    "city.toml": '[[rigs]]\nname = "shop"\n[[rigs]]\nname = "web"\n',
    ...packFiles("own", "", "own"),
  })
  const packs = world.repository("acme/packs")
  packs.commit(packFiles("ops", "", "ops"), "v1.0.0")
  packs.git("checkout", "-qb", "next")
  const commit = packs.commit({})
  const source = "https://github.com/acme/packs/tree/next/ops"
  await world.ok("import", "add", source, "--rig", "shop")
  await world.ok("import", "add", "./own")
  await world.ok("import", "add", join(packs.path, "ops"), "--name", "mine", "--rig", "web")
  expect((await world.ok("import", "list")).split("\n")).toEqual([
    "own\t./own\t\t(path)",
    `rig:shop:ops\t${source}\t\tsha:${commit}`,
    `rig:web:mine\tfile://${packs.path}//ops\tsha:${commit}\tsha:${commit}`,
    "",
  ])
  expect((await world.gc("import", "remove", "ops")).stderr).toContain("There is rig:shop:ops")
  await world.ok("import", "remove", "ops", "--rig", "shop")
  expect(world.read("city.toml")).not.toContain(source)
})

it("finds and repairs a changed checkout and a stale lock, and takes the start of a hash", async () => {
  const world = makeWorld({ "packs.lock": `[packs."https://github.com/a/gone.git"]\ncommit = "${"a".repeat(40)}"\n` })
  const ops = world.repository("acme/ops")
  const commit = ops.commit(packFiles("ops"))
  ops.commit({})
  const lock = world.read("packs.lock")!
  await world.ok("import", "add", ops.url, "--version", `sha:${commit.slice(0, 8)}`)
  expect(locked(world)).toEqual({ [ops.url]: { version: `sha:${commit}`, commit, fetched: expect.any(String) } })
  world.write({ "café town/packs.lock": `${world.read("packs.lock")}\n${lock}` })
  const file = join(world.cached()[0]!, "formulas", "ops.toml")
  writeFileSync(file, "changed")
  expect(await world.gc("import", "check")).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/pack\.toml:\d+: cache-worktree-dirty[^]*stale-lock-entry/),
  })
  await world.ok("import", "install")
  expect(readFileSync(file, "utf8")).toContain('formula = "ops"')
  expect(Object.keys(locked(world))).toEqual([ops.url])
})

it("changes nothing when no version suits every importer, or the pack is not there", async () => {
  const world = makeWorld()
  const [base, ops] = [world.repository("acme/base"), world.repository("acme/ops")]
  base.commit(packFiles("base"), "v1.0.0")
  base.commit({}, "v2.0.0")
  ops.commit(packFiles("ops", importing("one", base.url, "^1.0") + importing("two", base.url, "^2.0")))
  expect((await world.gc("import", "add", ops.url)).stderr).toContain("no version matches ^1.0 and ^2.0")
  expect((await world.gc("import", "add", `${base.url}//nowhere`)).stderr).toContain("there is no pack.toml")
  expect([world.read("pack.toml"), world.read("packs.lock")]).toEqual([undefined, undefined])
})

it("fetches [packs.*] tables and URLs in includes", async () => {
  const world = makeWorld({
    "city.toml": `[workspace]\nincludes = ["old", "github.com/acme/packs.git//more#v1"]
[packs.old]\nsource = "../remote/acme/packs.git"\nref = "main"\npath = "old"\n`,
  })
  const packs = world.repository("acme/packs")
  const first = packs.commit({ ...packFiles("old", "", "old"), ...packFiles("more", "", "more") }, "v1")
  expect(await world.ok("pack", "list")).toContain("not cached")
  await world.ok("import", "install")
  expect(world.read("pack.lock")).toContain(first)
  const second = packs.commit(packFiles("newer", "", "old"))
  expect(await world.ok("pack", "fetch")).toContain(`old: ${second.slice(0, 12)}`)
  expect(await world.ok("formula", "list")).toMatch(/more\nnewer\nold\n/)
  expect(Object.values(locked(world))).toMatchObject([{ commit: first }])
})

it("installs a real city's built-in imports with no git, and leaves its lock alone", async (context) => {
  context.skip(!hasShared, NO_SHARED)
  const world = makeWorld()
  cpSync(sharedPath("conformance/cities/swarm"), join(world.path, "café town"), { recursive: true })
  const lock = world.read("packs.lock")
  const withoutGit = world.with({ env: { PATH: "" } })
  expect(await withoutGit.ok("import", "install")).toBe("Installed 0 remote import(s)\n")
  await withoutGit.ok("import", "check")
  expect(world.read("packs.lock")).toBe(lock)
})

it("reads the pack that gastown names from the cache, with no lock and no git", async () => {
  const commit = "33d3a430a67d1782ad364556cb566bdb01d0afe3"
  const world = makeWorld()
  const key = keyOf("https://github.com/gastownhall/gascity-packs.git", commit)
  world.write(packFiles("patrol", "", `home/cache/repos/${key}/gastown`))
  const withoutGit = world.with({ env: { PATH: "" } })
  await withoutGit.ok("import", "add", "gastown")
  rmSync(join(world.path, "café town", "packs.lock"))
  expect(await withoutGit.ok("formula", "list")).toContain("patrol\n")
})
