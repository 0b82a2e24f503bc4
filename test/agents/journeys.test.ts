// Whole journeys, with a supervisor, tmux, git and scripted agents.
import { existsSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { expect, it } from "vitest"
import type { StoredEvent } from "../../src/engine/event.ts"
import { makeDirectory, type Sandbox } from "../support/city.ts"
import { eventually } from "../support/engine.ts"
import { follow } from "../support/events.ts"
import { git, makeRepository } from "../support/git.ts"
import { type Shown, show } from "../support/ledger.ts"
import { withSupervisor } from "../support/supervisor.ts"

/** Makes a city from a directory of this repository, starts it, and adds the rig `shop`. */
const cityFrom = async (source: string) => {
  const outside = withSupervisor(makeDirectory().with({ env: { GC_SESSION: "tmux" } }), "city").city
  const [path, city] = [join(outside.path, "city"), outside.with({ cwd: "city" })]
  await outside.ok("init", "--from", fileURLToPath(new URL(source, import.meta.url)), "city")
  const rig = makeRepository(join(path, "shop"))
  await city.ok("rig", "add", "shop")
  const { until } = await follow(join(path, ".gc/store/gc.db"))
  const happened = (type: string, subject?: string): Promise<ReadonlyArray<StoredEvent>> =>
    until((events) => events.some((event) => event.type === type && event.subject === (subject ?? event.subject)))
  return { city, path, rig, happened }
}

const sling = (city: Sandbox, ...args: ReadonlyArray<string>) =>
  city.json<{ bead_id: string; workflow_id: string }>("sling", "shop/builder", ...args)

it("has a pool's agent build in a worktree and hand its branch to another, which merges it", async () => {
  const { city, path, rig, happened } = await cityFrom("../../examples/scripted-city")
  const title = "Greet $USER; `date`"
  const { bead_id: id } = await sling(city, title)
  await happened("bead.closed", id)
  expect(readFileSync(join(rig, "notes", `${id}.md`), "utf8")).toBe(`${title}\n`)
  expect(git(rig, "log", "--topo-order", "--format=%an").split("\n")).toEqual([
    "shop/crew.merger",
    "shop/crew.builder-1",
    "Test",
  ])
  expect(await city.json("mail", "inbox")).toMatchObject({ messages: [{ subject: `Merged: ${title}` }] })

  const tree = join(path, ".gc/worktrees/shop/crew.builder-1")
  const events = await happened("session.worktree.pruned")
  expect(events.find(({ type }) => type === "session.worktree.pruned")!.payload).toEqual({ path: tree })
  expect([existsSync(tree), git(rig, "branch", "--list", "work/*")]).toEqual([false, `work/${id}`])
  expect(events.filter(({ type }) => type === "session.crashed")).toEqual([])
})

it("closes a quest only once two reviewers have confirmed its diff", async () => {
  const { city, path, rig, happened } = await cityFrom("../fixtures/quest-city")
  const { bead_id: quest, workflow_id: run } = await sling(city, "Say hello", "--on", "quest")
  const heard = (reviewer: string): Array<string> =>
    readFileSync(join(path, `${reviewer}.log`), "utf8")
      .trim()
      .split("\n")
  await eventually(() => expect([heard("strict"), heard("flaky")]).toEqual([["+helo"], ["+helo"]]))

  const beads = await city.json<Array<Shown>>("--rig=shop", "bd", "list", "--include-gates")
  const gate = beads.find(({ metadata }) => metadata?.["gc.kind"] === "ralph")!.id
  for (const byHand of [
    ["close", gate],
    ["close", gate, "--force"],
    ["update", gate, "--status=closed"],
  ])
    expect(await city.gc("bd", ...byHand)).toMatchObject({ code: 1, stderr: expect.stringContaining("engine") })
  city.write({ "city/reviewers-may-answer": "" })

  // The formula allows two attempts, so it would fail if the round that could not judge had spent one.
  const events = await happened("run.finished", run)
  const rounds = events.filter(({ type }) => type === "check.ran").map(({ payload }) => payload)
  expect(rounds).toMatchObject([
    { iteration: 1, exit_code: 75 },
    { iteration: 1, exit_code: 1 },
    { iteration: 2, exit_code: 0 },
  ])
  for (const reviewer of ["strict", "flaky"]) expect(heard(reviewer)).toEqual(["+helo", "+helo", "+hello"])
  expect(await show(city, run)).toMatchObject({ status: "closed", metadata: { "gc.outcome": "pass" } })
  expect((await show(city, quest)).status).toBe("closed")
  expect([git(rig, "show", "quest:greeting"), git(rig, "rev-list", "--count", "main")]).toEqual(["hello", "1"])
})
