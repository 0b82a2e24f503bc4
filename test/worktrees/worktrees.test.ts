import { spawn } from "node:child_process"
import { once } from "node:events"
import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as ManagedRuntime from "effect/ManagedRuntime"
import { describe, expect, it, onTestFinished, vi } from "vitest"
import { engineLayer } from "../../src/adapters/layer.ts"
import { SkippingClock } from "../../src/base/clock.ts"
import { findAgent, readRoster } from "../../src/city/config/agents.ts"
import { readCity } from "../../src/city/config/city.ts"
import { placeFiles } from "../../src/city/launch/files/place.ts"
import { placedRecords } from "../../src/city/providers/private-files.ts"
import { pruneWorkerDir, reapWorktrees } from "../../src/city/worktrees/index.ts"
import { ensureWorktree } from "../../src/city/worktrees/make.ts"
import { createBead } from "../../src/engine/beads/create.ts"
import { closeBead } from "../../src/engine/beads/update.ts"
import { commit } from "../../src/engine/ledger.ts"
import { getBeads, withStore } from "../../src/engine/read/beads.ts"
import { Store } from "../../src/engine/store.ts"
import { makeCity } from "../support/city.ts"
import { eventually } from "../support/engine.ts"
import { commitFile, git, makeRepository } from "../support/git.ts"

const config = (daemon: string): string => `[daemon]\n${daemon}\n[[rigs]]\nname = "shop"\npath = "my shöp"\n`

const setUp = (daemon = "", { remote = true } = {}) => {
  const sandbox = makeCity({
    "city.toml": config(daemon),
    "agents/worker/agent.toml": 'dir = "shop"',
    "agents/mayor/agent.toml": "",
  })
  const rig = makeRepository(join(sandbox.path, "my shöp"))
  commitFile(rig, ".gitignore", ".env\nnode_modules\ndata/\n*.log\nworktrees/\n")
  if (remote) {
    git(rig, "remote", "add", "origin", join(sandbox.path, "origin.git"))
    git(rig, "update-ref", "refs/remotes/origin/main", "main")
  }
  const clock = new SkippingClock()
  const state = { city: readCity(sandbox.path), inUse: [] as Array<string>, warnings: [] as Array<string> }
  const logger = { warn: (text: string) => void state.warnings.push(text) }
  const reaper = Layer.scopedDiscard(reapWorktrees({ city: () => state.city, inUse: () => state.inUse, logger }))
  const runtime = ManagedRuntime.make(Layer.provideMerge(reaper, engineLayer({ store: ":memory:", clock })))
  onTestFinished(() => runtime.dispose())
  const run = runtime.runPromise
  const events = async () =>
    (await run(withStore((store) => store.events({ after: 0, limit: 1000 }))))
      .filter(({ type }) => type.includes("worktree"))
      .map(({ type, payload }) => ({ type, ...payload }))
  return {
    sandbox,
    rig,
    clock,
    state,
    run,
    events,
    add: (name: string): string => {
      const path = join(sandbox.path, ".gc", "worktrees", "shop", name)
      git(rig, "worktree", "add", "-b", name.replaceAll("/", "_"), path)
      return path
    },
    prune: (path: string) => run(pruneWorkerDir(state.city, path)),
    create: (id: string, metadata = {}) => run(commit((draft) => createBead(draft, { id, title: id, metadata }))),
    close: (id: string) => run(commit((draft) => closeBead(draft, id, {}))),
    /** The reaper pauses between looks, so time is put forward until it has had this many events. */
    reported: (count: number) =>
      eventually(async () => {
        clock.skip(1000)
        const all = await events()
        expect(all).toHaveLength(count)
        return all
      }),
  }
}

const put = (dir: string, name: string, text = "mine\n"): void => {
  mkdirSync(dirname(join(dir, name)), { recursive: true })
  writeFileSync(join(dir, name), text)
}

describe("pruning a session's worktree", () => {
  it("removes one that holds nothing of its own, and keeps its branch and what its links lead to", async () => {
    const { rig, add, prune, events } = setUp()
    const tree = add("worker-1")
    for (const name of ["node_modules/a/index.js", "debug.log", ".env"]) put(tree, name)
    put(rig, ".env")
    mkdirSync(join(tree, "app"))
    symlinkSync(join(rig, ".env"), join(tree, "app", ".env"))
    expect(await prune(tree)).toEqual({ removed: true })
    expect([existsSync(tree), existsSync(join(rig, ".env"))]).toEqual([false, true])
    expect(git(rig, "branch", "--list", "worker-1")).toBe("worker-1")
    expect(await events()).toEqual([{ type: "session.worktree.pruned", path: tree }])
  })

  it("keeps tree and branch, and says why, whenever work could be lost", async () => {
    const { rig, add, prune, events, create } = setUp()
    git(rig, "config", "status.showUntrackedFiles", "no")
    git(rig, "switch", "-c", "theirs")
    commitFile(rig, "README.md", "theirs\n")
    git(rig, "switch", "main")
    const conflict = (operation: string) => (tree: string) => {
      commitFile(tree, "README.md", "ours\n")
      expect(() => git(tree, operation, "theirs")).toThrow("Command failed")
    }
    const cases: ReadonlyArray<readonly [string, (tree: string) => unknown]> = [
      ["uncommitted changes: README.md", (tree) => put(tree, "README.md")],
      ["uncommitted changes: new.txt", (tree) => (put(tree, "new.txt"), git(tree, "add", "."))],
      ["untracked files: a b.txt and 1 more", (tree) => (put(tree, "a b.txt"), put(tree, "z/z"))],
      ["only copy: .env", (tree) => put(tree, ".env")],
      ["only copy: build/.env", (tree) => put(tree, "build/.env")],
      ["only copy: data/", (tree) => put(tree, "data/app.db")],
      [
        "not to look for: README.md",
        (tree) => (git(tree, "update-index", "--assume-unchanged", "README.md"), put(tree, "README.md")),
      ],
      [
        "a commit that has not been pushed",
        (tree) => {
          commitFile(tree, "a", "a")
          expect(() => git(tree, "push", "origin", "HEAD")).toThrow("Command failed")
        },
      ],
      ["a commit that has not been pushed", (tree) => (git(tree, "switch", "--detach"), commitFile(tree, "b", "b"))],
      ["a merge is under way", conflict("merge")],
      ["a rebase is under way", conflict("rebase")],
      ["it is locked", (tree) => git(rig, "worktree", "lock", tree)],
      ["it holds the worktree", (tree) => git(rig, "worktree", "add", "--detach", join(tree, "worktrees", "inner"))],
      ["submodules", (tree) => git(tree, "-c", "protocol.file.allow=always", "submodule", "add", rig, "lib")],
      ["git failed", (tree) => put(git(tree, "rev-parse", "--absolute-git-dir"), "index", "torn")],
      ["git failed", (tree) => put(tree, ".git", "gitdir: gone\n")],
      ["in use by sh-1", (tree) => create("sh-1", { work_dir: join(tree, "src") })],
      [
        "in use by a running process",
        async (cwd) => {
          const child = spawn("sleep", ["600"], { cwd })
          onTestFinished(() => void child.kill())
          await once(child, "spawn")
        },
      ],
      ["a stash", (tree) => (put(tree, "README.md"), git(tree, "stash"))],
    ]
    for (const [at, [reason, prepare]] of cases.entries()) {
      const tree = add(`worker-${at}`)
      await prepare(tree)
      expect(await prune(tree)).toEqual({ removed: false, reason: expect.stringContaining(reason) })
      expect(existsSync(join(tree, "README.md"))).toBe(true)
      expect((await events()).at(-1)).toEqual({
        type: "session.worktree.kept",
        path: tree,
        reason: expect.stringContaining(reason),
      })
    }
    expect(git(rig, "branch", "--list", "worker-*").split("\n")).toHaveLength(cases.length)
  })

  it("lets go of a file that gc placed, unless it has been edited", async () => {
    const { add, prune, state } = setUp()
    const [plain, edited] = [add("worker-1"), add("worker-2")]
    const files = new Map([
      ["docs/ROLE.md", { bytes: Buffer.from("Build.") }],
      ["tool.json", { json: { hooks: true } }],
    ])
    for (const workDir of [plain, edited])
      expect(
        placeFiles({ workDir, files, agent: "worker", records: placedRecords(state.city), env: process.env }),
      ).toEqual([])
    put(edited, "docs/ROLE.md")
    expect(await prune(plain)).toEqual({ removed: true })
    expect((await prune(edited)).reason).toMatch(/only copy: docs\/ROLE.md$/)
  })

  it("waits for a merge where there is nowhere to push", async () => {
    const { rig, add, prune } = setUp("", { remote: false })
    const tree = add("worker-1")
    commitFile(tree, "a", "a")
    expect(await prune(tree)).toEqual({ removed: false, reason: "it has a commit that has not been merged" })
    git(rig, "merge", "worker-1")
    expect(await prune(tree)).toEqual({ removed: true })
  })

  it("touches nothing but linked worktrees below .gc/worktrees, and none when it is turned off", async () => {
    const { sandbox, rig, add, prune, state } = setUp()
    const [inside, outside] = [add("worker-1"), join(sandbox.path, "elsewhere", "tree")]
    git(rig, "worktree", "add", "--detach", outside)
    const beside = (name: string): string => join(dirname(inside), name)
    symlinkSync(outside, beside("link"))
    symlinkSync(inside, beside("twin"))
    symlinkSync(dirname(outside), beside("through"))
    const clone = makeRepository(beside("clone"))
    for (const path of [rig, outside, beside("link"), beside("twin"), beside("through/tree"), clone, beside("absent")])
      expect((await prune(path)).removed, path).toBe(false)
    sandbox.write({ "city.toml": config("auto_prune_worker_dir = false") })
    state.city = readCity(sandbox.path)
    expect(await prune(inside)).toEqual({ removed: false })
    expect([rig, inside, outside, clone].map(existsSync)).toEqual([true, true, true, true])
  })
})

describe("reaping the worktrees of closed beads", () => {
  const ON = "auto_reap_closed_bead_worktrees = true"
  const AT_ONCE = "auto_reap_closed_bead_worktrees_min_age_minutes = 0"

  it("removes a tree when its bead has closed and it is old enough", async () => {
    const { add, create, close, reported, clock } = setUp(ON)
    const [done, open, home] = [add("fix-sh-4k2-pr7"), add("sh-9zz"), add("worker-1")]
    for (const id of ["sh-4k2", "sh-9zz"]) await create(id)
    await close("sh-4k2")
    const about = { bead_id: "sh-4k2", path: done, rig: "shop" }
    expect(await reported(1)).toEqual([
      { type: "bead.worktree.reap_skipped", ...about, reason: "it is younger than 10m" },
    ])
    clock.skip(600_000)
    expect((await reported(2))[1]).toEqual({ type: "bead.worktree.reaped", ...about, branch: "fix-sh-4k2-pr7" })
    expect([done, open, home].map(existsSync)).toEqual([false, true, true])
  })

  it("says once why it keeps a tree, and removes it when that no longer holds", async () => {
    const { add, create, close, reported, state, clock } = setUp(`${ON}\n${AT_ONCE}`)
    const tree = add("sh-1/checkout")
    put(tree, "notes.txt")
    state.inUse = [tree]
    for (const id of ["sh-1", "sh-2", "sh-3", "sh-4"]) await create(id)
    await create("sh-5", { "gc.work_dir": tree })
    await close("sh-1")
    await reported(1)
    await close("sh-2")
    state.inUse = []
    await close("sh-3")
    await reported(2)
    await close("sh-5")
    await reported(3)
    rmSync(join(tree, "notes.txt"))
    await close("sh-4")
    clock.skip(60_000)
    expect(await reported(4)).toMatchObject([
      { reason: "it is in use by a session" },
      { reason: "it is in use by sh-5, which is not closed" },
      { reason: "it has untracked files: notes.txt" },
      { type: "bead.worktree.reaped" },
    ])
    expect(state.warnings).toEqual([])
  })

  it("reads nothing while it is off, and only reports in a dry run", async () => {
    const { sandbox, add, create, close, reported, state, run } = setUp()
    const tree = add("sh-1")
    await create("sh-1")
    const store = await run(Store)
    const reads = [vi.spyOn(store, "lastSeq"), vi.spyOn(store, "events"), vi.spyOn(store, "scan")]
    await close("sh-1")
    await create("sh-2")
    expect(reads.map(({ mock }) => mock.calls.length)).toEqual([0, 0, 0])
    const reload = (daemon: string) => {
      sandbox.write({ "city.toml": config(`${daemon}\n${AT_ONCE}`) })
      state.city = readCity(sandbox.path)
    }
    reload("auto_reap_closed_bead_worktrees_dry_run = true")
    expect(await reported(1)).toMatchObject([{ type: "bead.worktree.reap_skipped", reason: "dry-run: would reap" }])
    expect(existsSync(tree)).toBe(true)
    reload(ON)
    await reported(2)
    expect(existsSync(tree)).toBe(false)
  })
})

describe("a bead's own worktree", () => {
  it("is made once, recorded on the bead, and made again on its branch if it was deleted", async () => {
    const { sandbox, state, run, create } = setUp()
    const roster = readRoster(state.city)
    const ensure = (agent: string) =>
      run(
        Effect.flatMap(getBeads(["sh-1.2"]), ([bead]) =>
          ensureWorktree(state.city, findAgent(roster, agent, undefined), bead!),
        ),
      )
    await create("sh-1.2")
    const made = { workDir: join(sandbox.path, ".gc/worktrees/shop/sh-1.2"), branch: "gc/shop/sh-1.2" }
    expect(await ensure("shop/worker")).toEqual(made)
    const [bead] = await run(getBeads(["sh-1.2"]))
    expect(bead!.metadata).toEqual({
      work_dir: made.workDir,
      "gc.work_dir": made.workDir,
      "gc.work_branch": made.branch,
    })
    commitFile(made.workDir, "a", "kept")
    expect(await ensure("shop/worker")).toEqual(made)
    rmSync(made.workDir, { recursive: true })
    expect(await ensure("shop/worker")).toEqual(made)
    expect(readFileSync(join(made.workDir, "a"), "utf8")).toBe("kept")
    await expect(ensure("mayor")).rejects.toThrow("mayor belongs to none")
  })
})
