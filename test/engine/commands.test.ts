import { existsSync, readFileSync, symlinkSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { eventually, formulaWith, states, working } from "../support/engine.ts"
import { isRunning } from "../support/workers.ts"

const play = async (steps: string, files = {}, vars = {}) => {
  const { flow, dir } = await formulaWith(steps, files)
  const run = await (await working(":memory:", [flow])).start(flow, vars)
  return { run, dir, read: (name: string) => readFileSync(join(dir, name), "utf8") }
}

const checked = (maxAttempts: number, extra = "") => `
  [[steps]]
  id = "write"
  title = "Write"
  exec.command = 'echo "$GC_ITERATION/$GC_MAX_ITERATIONS $GC_FEEDBACK" >> DIR/log'
  check = { max_attempts = ${maxAttempts}, check = { mode = "exec", path = "DIR/check.sh" } }
  ${extra}`

describe("an exec step", () => {
  it("passes JSON from its output to later steps, and variables as text", async () => {
    const hostile = "$(touch pwned); 'x\" {{y}}"
    const { run } = await play(
      `vars.who = ""
      [[steps]]
      id = "list"
      title = "List"
      exec.command = "echo working...; echo '{\\"n\\": 2}'"
      [[steps]]
      id = "use"
      title = "Use"
      needs = ["list"]
      exec.command = ["node", "-p", "JSON.stringify([require(process.env.GC_OUTPUTS).list.n, process.env.GC_VAR_WHO, process.argv[1]])", "{{who}}"]`,
      {},
      { who: hostile },
    )
    expect(await run.result()).toEqual({ list: { n: 2 }, use: [2, hostile, hostile] })
  })

  it("fails with its exit code and what it printed", async () => {
    const { run } = await play(`steps = [{ id = "a", title = "A", exec.command = "echo no space >&2; exit 3" }]`)
    await expect(run.result()).rejects.toThrow("exited with 3: no space")
  })

  it("is retried on a failing exit, but not when its program does not exist", async () => {
    const retry = `retry = { max_attempts = 3, backoff = "1ms" }`
    const { run } = await play(`steps = [
      { id = "flaky", title = "A", exec.command = "test $GC_ATTEMPT = 3", ${retry} },
      { id = "absent", title = "B", exec.command = ["no-such-program"], ${retry}, needs = ["flaky"] }]`)
    await expect(run.result()).rejects.toThrow("no-such-program could not be started")
    expect(await states(run)).toMatchObject({ "flaky.attempt.3": "passed", absent: "failed" })
    expect(await states(run)).not.toHaveProperty(["absent.attempt.2"])
  })

  it("ends its whole process tree on a timeout, even children that detach or ignore SIGTERM", async () => {
    const { run, read } = await play(
      `steps = [{ id = "a", title = "A", exec = { command = ["DIR/tree.sh"], timeout = "2s" } }]`,
      {
        "tree.sh": `#!/bin/sh
        (setsid sleep 600 & echo $! >> DIR/pids)
        env -i sleep 600 & echo $! >> DIR/pids
        trap '' TERM; echo $$ >> DIR/pids; while :; do sleep 1; done`,
      },
    )
    await expect(run.result()).rejects.toThrow("timed out after 2s")
    expect(read("pids").trim().split("\n").map(isRunning)).toEqual([false, false, false])
  })

  it("keeps only the end of a huge output, and fails if that cuts its JSON", async () => {
    const { run } = await play(`steps = [
      { id = "chatty", title = "A", exec.command = "yes | head -c 20000000; echo '[1]'" },
      { id = "huge", title = "B", needs = ["chatty"], exec.command = ["node", "-p", "JSON.stringify(Array(3e6).fill(1))"] }]`)
    await expect(run.result()).rejects.toThrow('step "huge": The output is larger than 4 MiB')
  })

  it("is ended by a cancel before teardown runs", async () => {
    const { run, dir, read } = await play(`steps = [
      { id = "box", title = "Box", needs = ["work"], metadata = { "gc.kind" = "scope", "gc.scope_name" = "b", "gc.scope_role" = "body" } },
      { id = "work", title = "W", exec.command = "trap 'sleep 0.2; echo work >> DIR/log; exit' TERM; touch DIR/up; sleep 600 & wait", metadata = { "gc.scope_ref" = "box", "gc.scope_role" = "member" } },
      { id = "tidy", title = "T", needs = ["box"], exec.command = "echo tidy >> DIR/log", metadata = { "gc.kind" = "cleanup", "gc.scope_ref" = "box", "gc.scope_role" = "teardown" } }]`)
    await eventually(() => expect(existsSync(join(dir, "up"))).toBe(true))
    await run.cancel()
    await expect(run.result()).rejects.toMatchObject({ state: "canceled" })
    expect(await states(run)).toEqual({ box: "canceled", work: "canceled", tidy: "passed" })
    expect(read("log")).toBe("work\ntidy\n")
  })
})

describe("a check script", () => {
  it("shows its output to the next iteration", async () => {
    const { run, read } = await play(checked(3), { "check.sh": '#!/bin/sh\necho "too short"; test $GC_ITERATION = 2' })
    await run.result()
    expect(read("log")).toBe("1/3 \n2/3 too short\n")
  })

  it("spends no attempt when it exits 75 or cannot start", async () => {
    const { run, dir, read } = await play(checked(1), {
      "check.sh": "#!DIR/sh\necho >> DIR/runs; test $(wc -l < DIR/runs) = 2 || exit 75",
    })
    await eventually(async () =>
      expect(await states(run)).toMatchObject({ write: "waiting", "write.iteration.1": "passed" }),
    )
    symlinkSync("/bin/sh", join(dir, "sh"))
    await run.result()
    expect([read("log"), read("runs")]).toEqual(["1/1 \n", "\n\n"])
  })

  it("fails the step at once with its hold exit code", async () => {
    const { run, read } = await play(checked(5, `metadata = { "gc.check_hold_exit_code" = "5" }`), {
      "check.sh": "#!/bin/sh\necho hold >&2; exit 5",
    })
    await expect(run.result()).rejects.toThrow("hold")
    expect(read("log")).toBe("1/5 \n")
  })

  it("fails the step at once when it is not executable", async () => {
    const { run, read } = await play(checked(5), { "check.sh": "exit 0" })
    await expect(run.result()).rejects.toThrow("chmod +x")
    expect(read("log")).toBe("1/5 \n")
  })
})

it("retries an attempt that left no artifact, or an empty one", async () => {
  const { run } = await play(`[[steps]]
    id = "a"
    title = "A"
    retry = { max_attempts = 4, backoff = "1ms" }
    metadata = { "gc.work_dir" = "DIR", "gc.required_artifact" = "out-{attempt}.txt" }
    exec.command = "touch out-2.txt; echo full > out-3.txt"`)
  await run.result()
  expect(Object.keys(await states(run))).toEqual(["a", "a.attempt.1", "a.attempt.2", "a.attempt.3"])
})

it("passes long numbers to fan-out items and to later commands with every digit", async () => {
  const id = "12345678901234567890"
  const { run, read } = await play(
    `steps = [
      { id = "list", title = "L", exec.command = ["echo", '{"l": [${id}, {"n": -${id}.5, "s": "${id}"}]}'], on_complete = { for_each = "output.l", bond = "each", vars = { v = "{item}" }, sequential = true } },
      { id = "use", title = "U", needs = ["list"], exec.command = "cp $GC_OUTPUTS DIR/outputs" }]`,
    {
      "each.toml": `formula = "each"\ntype = "expansion"\nvars.v = ""\ntemplate = [{ id = "{target}.w", title = "W", exec.command = 'echo "$GC_VAR_V" >> DIR/items' }]`,
    },
  )
  await run.result()
  expect(read("items")).toBe(`${id}\n{"n":-${id}.5,"s":"${id}"}\n`)
  expect(read("outputs")).toContain(`[${id}, `)
})

it("names a variable that is too large for the environment", async () => {
  const { run } = await play(
    `vars.page = ""\nsteps = [{ id = "a", title = "A", exec.command = ["true"] }]`,
    {},
    { page: "x".repeat(3e6) },
  )
  await expect(run.result()).rejects.toThrow("the largest variable is GC_VAR_PAGE")
})
