// Real agent programs in tmux, under the real supervisor, with a scripted model. `npm run test:agents` runs this.
import { execFile, execFileSync } from "node:child_process"
import { accessSync, mkdirSync, readFileSync } from "node:fs"
import { delimiter, dirname, join } from "node:path"
import { promisify } from "node:util"
import { stringify } from "smol-toml"
import { beforeAll, describe, expect, it, onTestFinished, vi } from "vitest"
import { GC, makeDirectory } from "../support/city.ts"
import { type Reply, startModel, USED } from "./model.ts"
import { install, type Program, PROGRAMS } from "./programs.ts"

const MCP_SERVER = `#!/usr/bin/env node
require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line)
  if (method === "initialize") require("node:fs").writeFileSync(process.env.GREETED, "")
  const result = method === "initialize"
    ? { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "demo", version: "1" } }
    : { tools: [{ name: "pour", description: "Pours tea", inputSchema: { type: "object" } }] }
  const answer = ["initialize", "tools/list"].includes(method) ? { result } : { error: { code: -32601, message: method } }
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }))
})`

const soon = <A>(check: () => A | Promise<A>): Promise<A> => vi.waitFor(check, { timeout: 30_000, interval: 300 })

const claimedIn = (request: string): string | undefined => /bead_id\W+([\w-]+)/.exec(request)?.[1]

const cityFor = async (program: Program, { acceptsTrust = true, isPool = false, mode = "auto-edit" } = {}) => {
  const requests: Array<string> = []
  const replies: Array<(request: string) => Reply> = []
  const model = await startModel(
    (request) => (requests.push(request), replies.shift()?.(request) ?? { say: "Nothing to do." }),
  )
  onTestFinished(model.close)
  const box = makeDirectory(
    Object.fromEntries(Object.entries(program.home(model.url)).map(([path, text]) => [`home/${path}`, text])),
  )
  const [city, repository] = [join(box.path, "my city"), join(box.path, "shop")]
  const env = {
    PATH: [
      install(program),
      dirname(process.execPath),
      dirname(execFileSync("which", ["tmux"], { encoding: "utf8" })),
      "/usr/bin",
      "/bin",
    ].join(delimiter),
    HOME: join(box.path, "home"),
    GC_HOME: join(box.path, "gc-home"),
    HTTP_PROXY: model.url,
    HTTPS_PROXY: model.url,
    NO_PROXY: "127.0.0.1",
    ...program.env,
  }
  box.write({
    "my city/city.toml": stringify({
      session: { provider: "tmux" },
      rigs: [{ name: "shop", path: repository }],
      named_session: isPool ? [] : [{ template: "coder", dir: "shop", mode: "always" }],
      upstreams: { scripted: program.upstream(model.url) },
      providers: {
        real: {
          base: `builtin:${program.name}`,
          accept_startup_dialogs: acceptsTrust,
          env: isPool ? program.direct(model.url) : {},
          option_defaults: { ...program.options, permission_mode: mode },
        },
      },
    }),
    "my city/agents/coder/agent.toml": stringify({
      dir: "shop",
      provider: "real",
      upstream: "scripted",
      max_active_sessions: isPool ? 2 : 1,
      work_dir: "{{.WorktreesRoot}}/{{.AgentBase}}",
      pre_start: ["test -d {{.WorkDir}} || git -C {{.RigRoot}} worktree add --detach {{.WorkDir}}"],
    }),
    "my city/agents/coder/prompt.template.md": "You mend teapots in {{.RigName}}.",
    "my city/skills/glaze/SKILL.md": "---\nname: glaze\ndescription: How to glaze a spout\n---\nThinly.",
    "my city/mcp/demo.toml": stringify({
      name: "demo",
      command: "./demo.cjs",
      env: { GREETED: join(box.path, "greeted") },
    }),
    "my city/mcp/demo.cjs": MCP_SERVER,
  })
  const git = (...args: ReadonlyArray<string>): string =>
    execFileSync("git", args, { env, cwd: repository, encoding: "utf8" })
  mkdirSync(repository)
  git("init", "-q", "-b", "main")
  git("-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "-q", "--allow-empty", "-m", "Start")
  const gc = async (...args: ReadonlyArray<string>): Promise<string> =>
    (await promisify(execFile)(process.execPath, [GC, ...args], { env, cwd: city })).stdout
  onTestFinished(async ({ task }) => {
    if (task.result?.state === "fail")
      console.error(
        await gc("session", "list").catch(String),
        await session()
          .then(({ id }) => gc("session", "peek", id!))
          .catch(String),
        await gc("supervisor", "logs").catch(String),
      )
    if (model.refused.size > 0) console.warn(`${program.name} was refused: ${[...model.refused].join(", ")}`)
    await gc("stop").finally(() => gc("supervisor", "stop", "--wait"))
  })
  await gc("start")
  const session = async (): Promise<Record<string, string>> =>
    (JSON.parse(await gc("session", "list", "--json")) as { sessions: Array<Record<string, string>> }).sessions[0]!
  return { box, city, gc, git, requests, replies, session }
}

describe.each(PROGRAMS)("$name", (program) => {
  beforeAll(() => void install(program))

  it("starts, is primed, takes a nudge, claims a bead and closes it, all while restricted", async () => {
    const { box, gc, git, requests, replies, session } = await cityFor(program)
    const heard = (text: string) => soon(() => expect(requests.at(-1)?.includes(text), text).toBe(true))
    await heard("You mend teapots in shop.")
    expect(requests[0]!.split("You mend teapots")).toHaveLength(2)
    expect(requests[0]).toMatch(/How to glaze a spout|glaze\/SKILL\.md/)
    await soon(() => accessSync(join(box.path, "greeted")))

    const { id, alias, work_dir } = await session()
    await gc("mail", "send", alias!, "-s", "The kiln is hot", "-m", "Mind it.")
    await gc("session", "submit", id!, "Put the kettle on.\nIt's $(only) `text`.")
    await heard("It's $(only) `text`.")
    await heard("The kiln is hot")
    await soon(async () => expect(await gc("nudge", "status", id!, "--json")).not.toContain("kettle"))

    const made = JSON.parse(await gc("bd", "create", "Mend the lid", "--rig", "shop", "--json")) as { id: string }
    replies.push(
      () => ({ run: "gc hook --claim --json" }),
      (request) => ({ run: `bd close ${claimedIn(request)} --reason mended` }),
    )
    await gc("sling", "shop/coder", made.id, "--no-formula")
    await soon(async () =>
      expect(JSON.parse(await gc("bd", "show", made.id, "--json"))).toMatchObject([
        { status: "closed", close_reason: "mended" },
      ]),
    )
    expect(git("-C", work_dir!, "status", "--porcelain")).toBe("")

    await gc("session", "kill", id!)
    await gc("session", "submit", id!, "Are you back?")
    await heard("Are you back?")
    expect(requests.at(-1)).toContain("Put the kettle on.")

    expect(await gc("session", "logs", id!)).toContain("[user] Are you back?")
    await soon(async () => {
      const { rows, total } = JSON.parse(await gc("costs", "--json")) as { rows: Array<object>; total: object }
      const { length } = requests
      expect(rows).toContainEqual(expect.objectContaining({ run: made.id, invocations: 1 }))
      expect(total).toMatchObject({
        invocations: length,
        input_tokens: length * USED.input,
        cache_read_tokens: length * USED.cacheRead,
        output_tokens: length * USED.output,
      })
    })

    replies.push(() => ({ run: "gc hook run -- version" }))
    await gc("session", "submit", id!, "Overstep.")
    await soon(async () => expect(await gc("session", "list")).toMatch(/ blocked .* permission/))
  })

  // Claude Code refuses this mode to root.
  it.skipIf(process.getuid!() === 0)(
    "unrestricted, starts from a cold pool, does slung work unasked and leaves",
    async () => {
      const { box, gc, replies, session } = await cityFor(program, { isPool: true, mode: "unrestricted" })
      const proof = join(box.path, "mended")
      replies.push(
        () => ({ run: "gc hook --claim --drain-ack --json" }),
        (request) => ({ run: `touch ${proof} && bd close ${claimedIn(request)}` }),
        () => ({ say: "Mended." }),
        () => ({ run: "gc hook --claim --drain-ack --json" }),
      )
      await gc("sling", "shop/coder", "Mend the lid", "--no-formula")
      await soon(() => accessSync(proof))
      await gc("session", "nudge", (await session())["id"]!, "Is there more?")
      await soon(async () => expect(await session()).toBeUndefined())
      expect(replies).toEqual([])
    },
  )

  it("writes a prompt in one call", async () => {
    const { gc, city } = await cityFor(program, { isPool: true })
    await gc("prompt", "synth", "--role", "critic", "--provider", "real", "--write")
    expect(readFileSync(join(city, "agents/critic/prompt.template.md"), "utf8")).toMatch(/Nothing to do|\{\}/)
  })

  it("is blocked at a trust dialog that the config does not accept", async () => {
    const { gc } = await cityFor(program, { acceptsTrust: false })
    await soon(async () => expect(await gc("session", "list")).toMatch(/ blocked .* trust/))
  })
})
