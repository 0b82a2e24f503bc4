// Gas Town's own page of examples, run line by line through `gt`. Only the ids in them are replaced.
import { execFile, spawn } from "node:child_process"
import { existsSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { promisify } from "node:util"
import { describe, expect, inject, it, onTestFinished } from "vitest"
import { socketIn } from "../../src/city/runtime/socket.ts"
import type { Session } from "../../src/city/sessions/record.ts"
import { agent, openTown, serveTown, type Town } from "../sessions/town.ts"
import { cleanEnv } from "../support/city.ts"
import { eventually } from "../support/engine.ts"
import { commitFile, git, makeRepository } from "../support/git.ts"
import { create, step, workflow } from "../support/ledger.ts"
import { sharedPath } from "../support/shared.ts"

const PAGE = sharedPath("seeds/003_f5e688a5aaacb538.txt")
const MOLECULES = /^gt (mol|formula) /

const examples = (): Array<string> => {
  const lines = readFileSync(PAGE, "utf8").split(/\r?\n/)
  let isExample = false
  return lines.filter((line, at) => {
    const isHeading = lines[at + 2]?.startsWith(`${line} `) === true && /[<[]/.test(lines[at + 2]!)
    isExample = line === "Example:" || (isExample && /^(gt|#) /.test(line) && !isHeading)
    // A sentence may start with a command too.
    return isExample && line.startsWith("gt ") && !line.endsWith(".")
  })
}

/** Each call runs the first line not yet run that starts with these words. */
const pageFor = ({ city }: Town, keep: (line: string) => boolean) => {
  const left = examples().filter(keep)
  const ids: Record<string, string> = {}
  const next = (words: string): string => {
    const at = left.findIndex((line) => line.startsWith(`gt ${words}`))
    expect(at, `an example of gt ${words}`).toBeGreaterThanOrEqual(0)
    return left.splice(at, 1)[0]!.replace(/\b(sess|mol)-[\w-]+/, (id) => ids[id] ?? id)
  }
  const shell = async (line: string, who?: Session, more: object = {}): Promise<string> => {
    const own = who && {
      GC_SESSION_ID: who.id,
      GC_SESSION_NAME: who.name,
      GC_ALIAS: who.alias,
      GC_AGENT: who.alias,
      GC_TEMPLATE: who.template,
      GC_RUNTIME_EPOCH: String(who.epoch),
      GC_DIR: who.workDir,
    }
    const PATH = `${join(inject("build"), "lib/gascity-tools")}:${cleanEnv["PATH"]}:${process.execPath}.gascity-node`
    const env = { ...cleanEnv, PATH, GC_HOME: `${city.path}-home`, GC_CITY: city.path, ...own, ...more }
    return (await promisify(execFile)("sh", ["-c", line], { cwd: who?.workDir ?? city.path, env })).stdout
  }
  return { left, ids, next, shell, gt: (words: string, who?: Session, more?: object) => shell(next(words), who, more) }
}

const RIG = '[[rigs]]\nname = "myproject"\npath = "myproject"\n'
const chain = (name: string, ...ids: ReadonlyArray<string>): string =>
  `description = "About ${name}"\n${workflow(name, ids.map((id, at) => step(id, at ? `needs = ["${ids[at - 1]}"]` : "")).join(""))}`

describe("Gas Town's examples", { timeout: 90_000 }, () => {
  it("of sessions crash, hand off, park, resume and cycle", async (context) => {
    context.skip(!existsSync(PAGE), "../shared/seeds is not there")
    const pool = 'dir = "myproject"\nmin_active_sessions = 3\nmax_active_sessions = 3\nprompt_mode = "arg"'
    const town = await openTown(
      {
        "myproject/CLAUDE.md": "Indent with tabs.",
        "agents/polecat/agent.toml": agent(pool, "$GC_CITY/recorder"),
        recorder: '#!/bin/sh\nprintf %s "$1" >"$GC_CITY/prompt-$GC_SESSION_NAME"\nexec "$GC_CITY/listener"\n',
        "agents/witness/agent.toml": agent(),
        "agents/witness/prompt.template.md": "You watch.",
        "agents/mayor/agent.toml": agent(),
        "agents/mayor/prompt.template.md": "You govern.",
      },
      { runtime: "tmux", config: RIG },
    )
    const { city } = town
    const repository = makeRepository(join(city.path, "myproject"))
    // Its first commit may fall in the very second in which the agents start.
    git(repository, "reflog", "expire", "--expire=all", "--all")
    await town.serve()
    const { gt, shell, ids, left } = pageFor(town, (line) => !MOLECULES.test(line))
    const promptOf = ({ name }: Session): string => readFileSync(join(city.path, `prompt-${name}`), "utf8")
    const up = (slot: number, after?: Session) => town.up(`myproject/polecat-${slot}`, after)
    const [one, two, three] = [await up(1), await up(2), await up(3)]

    expect(await gt("prime", undefined, { GT_ROLE: "mayor" })).toMatch(/^You govern.\n[^]*Your hook/)
    expect(await gt("prime --role", undefined, { GT_ROLE: "mayor" })).toContain("You watch.")

    const tmux = `tmux -S ${socketIn(one.life!.runtime.directory)}`
    const terminal = spawn("script", ["-qec", `${tmux} attach -t =${one.name}`, "/dev/null"], {
      env: { ...cleanEnv, TERM: "xterm", TMUX: undefined },
      stdio: ["pipe", "ignore", "ignore"],
    })
    onTestFinished(() => void terminal.kill("SIGKILL"))
    const shown = async () => (await shell(`${tmux} list-clients -F '#{client_session}'`)).trim()
    await eventually(async () => expect(await shown()).toBe(one.name))
    await gt("cycle prev", one)
    expect(await shown()).toBe(three.name)
    await gt("cycle next", three)
    expect(await shown()).toBe(one.name)

    const bead = await create(city, "Fix the login")
    git(repository, "switch", "-c", "fix/login")
    await shell(`bd update ${bead} --claim && gt mail send human Begun`, one)
    commitFile(repository, "login.txt", "fixed")
    await gt("checkpoint write", one)
    await shell("gt checkpoint write -m 'Of another'", two)
    expect(git(repository, "status", "--porcelain")).toBe("?? CLAUDE.md")
    const saved = await gt("checkpoint read", one)
    for (const fact of [`Hook: ${bead}`, "Branch: fix/login", "files: CLAUDE.md", git(repository, "rev-parse", "HEAD")])
      expect(saved).toContain(fact)
    await city.ok("session", "nudge", one.alias, "!exit 3", "--delivery", "immediate")
    let heir = await up(1, one)
    expect(promptOf(heir)).toContain(saved.trim())
    expect(promptOf(heir)).not.toContain("Of another")
    expect(await shell("gt prime", heir)).toMatch(/## Checkpoint[^]*Indent with tabs/)
    await gt("checkpoint clear", heir)
    expect(existsSync(join(repository, ".polecat-checkpoint.json"))).toBe(false)

    ids["sess-abc123"] = one.id
    const [brief, verbose] = await Promise.all([gt("seance"), gt("seance")])
    expect(brief).toMatch(/Rig: myproject\n[^]*Exit: CRASHED\nReason: it exited with 3/)
    expect(brief).toMatch(new RegExp(`Hook: ${bead} .*\nMessages sent: 1\nCommits: 1\nBranch: fix/login\n$`))
    expect(verbose).toMatch(/to human: Begun[^]*Write login.txt[^]*bead.updated[^]*session.crashed[^]*Transcript:/)
    expect(await shell(`gt seance ${one.id} --artifacts`)).toContain("file login.txt")

    const task = await create(city, "Fix the tests")
    await shell(`bd update ${task} --claim`, heir)
    town.clock.skip(11_000)
    await gt("handoff", heir)
    heir = await up(1, heir)
    expect(await shell("gt resume", heir)).toMatch(new RegExp(`Note: Completed 3/5.*\n[^]*Hook: ${task}`))
    town.clock.skip(11_000)
    await gt("handoff --checkpoint", heir)
    heir = await up(1, heir)
    expect(promptOf(heir)).toMatch(/## Checkpoint[^]*Notes: At step 3 of molecule/)

    const isStopped = ({ id }: Session) =>
      eventually(async () => expect((await town.sessions()).find((other) => other.id === id)!.life).toBeUndefined())
    await shell("gt park", two)
    await isStopped(two)
    await gt("park", heir)
    await isStopped(heir)
    expect(await town.bead(task)).toMatchObject({ status: "in_progress", assignee: heir.name })
    expect(await gt("resume --list")).toMatch(new RegExp(`NOTE\n${heir.id} .*parked for 4h .*${task} +Waiting for API`))
    expect(await gt("resume")).toContain(`Resumed ${heir.alias}`)
    heir = await up(1, heir)
    ids["sess-abc123"] = two.id
    expect(await gt("resume --session")).toContain(`Resumed ${two.alias}`)
    expect((await up(2, two)).id).toBe(two.id)

    await shell("gt handoff --to mayor --checkpoint --message 'Yours now'", heir)
    expect(await town.bead(task)).toMatchObject({ status: "open", metadata: { "gc.routed_to": "mayor" } })
    expect(JSON.stringify(await city.json("mail", "inbox", "mayor"))).toMatch(/Yours now.*Branch: fix\/login/)
    await expect(shell(`bd close ${task}`, heir)).rejects.toThrow("was taken from this session")
    expect(left).toEqual([])
  })

  it("of formulas and molecules start, advance, leave, join, squash and burn", async (context) => {
    context.skip(!existsSync(PAGE), "../shared/seeds is not there")
    const town = await serveTown(
      {
        "myproject/README": "",
        "agents/polecat/agent.toml": agent("min_active_sessions = 1\nmax_active_sessions = 1"),
        "formulas/feature-standard.toml": chain("feature-standard", "design", "build", "test"),
        "formulas/release.toml": chain("release", "tag", "publish"),
        "formulas/refactor.toml": `formula = "refactor"\n[vars]\ntarget = ""\nscope = ""\n[[steps]]\nid = "a"\ntitle = "Move {{target}} {{scope}}"\n`,
        "workflow.yaml": "steps:\n  - id: lint\n    title: Lint it\n",
      },
      { config: `${RIG}prefix = "gt"\n` },
    )
    const { city } = town
    const { gt, next, shell, ids, left } = pageFor(town, (line) => MOLECULES.test(line))
    await city.ok("session", "wake", "polecat")
    const me = await town.up(await eventually(async () => (await town.sessions())[0]!.alias))
    await city.ok("bd", "create", "Auth", "--id", "gt-abc12")
    const [listed, shown, rehearsed] = await Promise.all([
      gt("formula list"),
      gt("formula show"),
      gt("formula run release", me),
    ])
    expect(listed).toMatch(/^NAME +STEPS +DESCRIPTION\nfeature-standard +3 +About feature-standard\n/)
    expect(shown).toContain("feature-standard.build: build")
    expect(rehearsed).toContain("Would run release")

    expect(await gt("formula run refactor", me)).toContain("Move auth-module endpoints")
    expect(await shell("gt mol step done", me)).toContain("is completed")
    const root = /run (gt-\w+)/.exec(await gt("formula run feature", me))![1]!
    ids["mol-auth-001"] = root
    expect(await town.bead("gt-abc12")).toMatchObject({ blockers: 1 })
    expect(await gt("mol step done", me)).toContain(`Current step: ${root}.2: build`)
    const [status, current, progress, tree, mermaid] = await Promise.all(
      ["status", "current", "progress", "dag", "dag --format"].map((words) => gt(`mol ${words}`, me)),
    )
    expect(status).toMatch(
      /Status: in_progress\nProgress: 1\/3 steps[^]*2 +in_progress +build +polecat.*\n3 +pending +test/,
    )
    expect(current).toContain(`${root}.2: build`)
    expect(progress).toContain("33%: 1 completed, 1 in_progress, 1 pending")
    expect(tree).toBe("1: design [completed]\n└── 2: build [in_progress]\n    └── 3: test [pending]\n")
    expect(mermaid).toMatch(/^graph TD\n[^]*n0 --> n1/)

    await gt("mol detach", me)
    expect(await town.bead(`${root}.2`)).toMatchObject({ status: "open", assignee: "" })
    await gt("mol attach", me)
    expect(await town.bead(`${root}.2`)).toMatchObject({ status: "in_progress", assignee: me.name })
    await Promise.all([gt("mol squash", me), gt("formula create my"), gt("formula create api")])
    expect(await town.bead((await town.bead(root)).metadata["gc.digest"]!)).toMatchObject({
      title: "Complete auth refactor",
      description: expect.stringContaining("47 files changed"),
    })
    expect(await shell("gt formula list")).toMatch(/api-migration +3 +API version migration[^]*my-workflow +1\n/)

    writeFileSync(join(city.path, "yes"), "y\n")
    expect(await shell(`script -qec '${next("mol burn")}' /dev/null <yes`)).toContain("2 step(s) canceled")
    expect((await town.bead(`${root}.1`)).metadata["gc.outcome"]).toBe("pass")
    ids["mol-auth-001"] = (await shell("gt formula run api-migration --detach")).trim()
    expect(await gt("mol burn")).toContain("3 step(s) canceled")
    expect(left).toEqual([])
  })
})
