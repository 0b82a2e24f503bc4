import { join } from "node:path"
import { expect, it } from "vitest"
import { serveTown } from "../sessions/town.ts"
import { commitFile, git, makeRepository } from "../support/git.ts"
import { create } from "../support/ledger.ts"
import { answer, append, converse, provider } from "../usage/desk.ts"

it("shows an earlier life's transcript, and its commits in a worktree that has gone", async () => {
  const town = await serveTown(
    { "agents/chief/agent.toml": 'provider = "claude"\nmax_active_sessions = 1' },
    { config: `${provider("claude")}[[named_session]]\ntemplate = "chief"\nmode = "always"\n` },
  )
  const { city } = town
  const first = await town.up("chief")
  const [repository, tree] = [makeRepository(city.path), join(city.path, "tree")]
  git(repository, "reflog", "expire", "--expire=all", "--all")
  git(repository, "worktree", "add", "-b", "fix", tree)
  const bead = await create(city, "Fix", "--metadata", JSON.stringify({ work_dir: tree, "gc.work_branch": "fix" }))
  await town.as(first).ok("bd", "update", bead, "--claim")
  commitFile(tree, "a fix.txt", "fixed")
  git(repository, "worktree", "remove", tree)
  append(await converse(town, first), answer(town, 10))
  await town.as(first).ok("bd", "close", bead)
  await city.ok("session", "reset", "chief")
  await town.up("chief", first)

  const [past, present] = await Promise.all([
    city.json("seance", "chief", "--verbose"),
    city.json("seance", "chief", "--life", "2", "--verbose"),
  ])
  expect(past).toMatchObject({
    exit: "COMPLETED",
    branch: "fix",
    commits: [{ subject: "Write a fix.txt", files: ["a fix.txt"] }],
    transcript: [{ role: "assistant", text: "Done." }],
  })
  expect(present).toMatchObject({ exit: "RUNNING", hook: [], transcript: [] })

  const inherited = await create(city, "Carried over", "--assignee", "chief")
  await city.ok("bd", "update", inherited, "--status=in_progress")
  const second = await town.up("chief", first)
  await city.ok("session", "reset", "chief")
  await town.up("chief", second)
  expect(JSON.stringify((await city.json<{ hook: unknown }>("seance", "chief")).hook)).toContain(inherited)
})
