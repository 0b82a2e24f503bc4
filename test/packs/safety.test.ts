import { existsSync, readFileSync, statSync, symlinkSync } from "node:fs"
import { type IncomingMessage, type ServerResponse, createServer } from "node:http"
import type { AddressInfo } from "node:net"
import { join } from "node:path"
import fc from "fast-check"
import { expect, it, onTestFinished } from "vitest"
import { withoutCredentials } from "../../src/city/credentials.ts"
import { filesBelow } from "../../src/city/packs/walk.ts"
import { type Credential, credentialFor } from "../../src/city/packs/credentials.ts"
import { parseRemote, remoteProblem } from "../../src/city/packs/source.ts"
import { importing, makeWorld, packFiles } from "./world.ts"

const serve = async (answer: (request: IncomingMessage, response: ServerResponse) => void): Promise<string> => {
  const server = createServer(answer)
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve))
  onTestFinished(() => server.close().closeAllConnections())
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`
}

it.each([
  ["https://github.com/a/b/tree/v1/x/y/", "https://github.com/a/b.git", "x/y", "v1"],
  ["https://github.com/a/b/blob/main/x/pack.toml", "https://github.com/a/b.git", "x", "main"],
  ["github.com/a/b//x#feature/z", "https://github.com/a/b", "x", "feature/z"],
  ["ssh://git@host:22/a.git//x", "ssh://git@host:22/a.git", "x", undefined],
  ["file:///srv/a//x", "file:///srv/a", "x", undefined],
])("reads %s", (source, url, subpath, ref) => {
  expect([parseRemote(source), remoteProblem(source)]).toEqual([{ url, subpath, ref }, undefined])
})

it.each([
  "ext::true",
  "ssh://-oOption=x/a",
  "-x@host:a",
  "git@-host:a",
  "git@host:-a",
  "https://host/a#--option",
  "https://host/a//x/../..",
  "https://host/a//.git",
  "https://host/a\n",
])("refuses to hand %j to git", (source) => {
  expect(remoteProblem(source)).toBeDefined()
})

it("refuses a password in a URL without showing it", () => {
  const passwords = fc.stringMatching(/^s3cret[\w@:%!+/-]{0,8}$/).filter((text) => !text.includes("//"))
  const property = fc.property(fc.constantFrom("https", "ssh"), passwords, (scheme, password) => {
    const source = `${scheme}://me:${password}@host/a.git`
    expect(remoteProblem(source)).toContain("gc import credential add")
    expect(withoutCredentials(source)).not.toContain("s3cret")
  })
  fc.assert(property, { seed: 5 })
})

it("picks the longest match of the nearest file, for the right transport", () => {
  const rule = (match: string, origin: string, kind: Credential["kind"] = "token_env"): Credential => ({
    match,
    origin,
    kind,
    pointer: "X",
    username: undefined,
  })
  const rules = [
    rule("Host/acme/*", "city"),
    rule("host/acme/a", "city"),
    rule("host", "home", "ssh_key_file"),
    rule("host/acme/b", "home"),
    rule("github.com", "$GH_TOKEN"),
  ]
  const urls = ["https://host:8443/acme/a.git", "https://host/acme/b", "git@host:acme/a.git", "https://github.com/a"]
  const unmatched = ["https://host/acme2/a", "https://host.example/acme/a", "http://github.com/a"]
  const picked = [...urls, ...unmatched].map((url) => rules.indexOf(credentialFor(rules, url)!))
  expect(picked).toEqual([1, 0, 2, 4, -1, -1, -1])
})

it("runs no hook or filter while it fetches", async () => {
  const world = makeWorld()
  const pack = world.repository("acme/ops")
  const mark = join(world.path, "ran")
  const hook = `#!/bin/sh\ntouch ${mark}\n`
  pack.commit({ ...packFiles("ops"), ".gitattributes": "* filter=mark\n", "hooks/post-checkout": hook })
  const config = `[core]\nhooksPath = hooks\n[filter "mark"]\nsmudge = touch ${mark} && cat\n`
  world.write({ gitconfig: readFileSync(join(world.path, "gitconfig"), "utf8") + config })
  await world.with({ env: { GIT_DIR: join(pack.path, ".git") } }).ok("import", "add", pack.url)
  expect(existsSync(mark)).toBe(false)
  pack.git("clone", "-q", ".", "../plain")
  expect(existsSync(mark)).toBe(true)
})

it.each([
  ["an import", packFiles("p", importing("up", "../..")), "leads out"],
  ["a file URL", packFiles("p", importing("up", "file:///srv/private")), "this machine's files"],
  ["a prompt", { "agents/a/agent.toml": '\nprompt_template = "../x"\n' }, "agent.toml:2: prompt_template leads out"],
  ["a description", { "formulas/f.toml": '[[steps]]\ndescription_file = "../../x"\n' }, "formulas/f.toml leads out"],
])("refuses a fetched pack that leaves its repository by %s", async (_, files, message) => {
  const world = makeWorld()
  const pack = world.repository("acme/p")
  const commit = pack.commit({ ...packFiles("p"), ...files })
  expect((await world.gc("import", "add", pack.url, "--version", `sha:${commit}`)).stderr).toContain(message)
  expect(world.read("pack.toml")).toBeUndefined()
})

it("allows links within a repository, and caches none that lead out of it", async () => {
  const world = makeWorld()
  const pack = world.repository("acme/p")
  symlinkSync(".", join(pack.path, "here"))
  pack.commit(packFiles("p"))
  await world.ok("import", "add", pack.url)
  symlinkSync("here/../missing", join(pack.path, "out"))
  pack.commit({})
  expect((await world.gc("import", "upgrade")).stderr).toContain("the symbolic link out leads out")
  expect([world.cached().length, world.cached("staging")]).toEqual([1, []])
})

it("fails at once without a credential, and with one keeps the token out of every file", async () => {
  const world = makeWorld()
  const pack = world.repository("acme/p")
  pack.commit(packFiles("p"))
  pack.git("update-server-info")
  const host = await serve(({ url = "", headers }, response) => {
    const file = join(pack.path, ".git", url.replace(/^\/p\.git|\?.*/g, ""))
    if (headers.authorization !== `Basic ${btoa("bot:s3cret")}`)
      response.writeHead(401, { "WWW-Authenticate": "Basic" })
    else if (existsSync(file)) response.write(readFileSync(file))
    else response.writeHead(404)
    response.end()
  })
  expect((await world.gc("import", "add", `${host}/p.git`)).stderr).toContain("gc import credential add")

  await world.ok("import", "credential", "add", "127.0.0.1/p", "--helper", 'echo "$SECRET"', "--username", "bot")
  expect(statSync(join(world.path, "café town/.gc/credentials.toml")).mode & 0o777).toBe(0o600)
  const trace = join(world.path, "trace")
  await world.with({ env: { SECRET: "s3cret", GIT_TRACE: trace } }).ok("import", "add", `${host}/p.git`)
  const files = [trace, join(world.cached()[0]!, ".git", "config"), ...filesBelow(world.path).map(({ path }) => path)]
  expect(files.filter((file) => readFileSync(file, "utf8").includes("s3cret"))).toEqual([])
  expect(await world.ok("import", "credential", "list")).toMatch(/127\.0\.0\.1\/p +bot +helper/)
  await world.ok("import", "credential", "remove", "127.0.0.1/p")
  expect(world.read(".gc/credentials.toml")).not.toContain("127.0.0.1")
  const GC_GIT_CREDENTIAL_COMMAND = "echo username=bot; echo password=s3cret"
  await world.with({ env: { GC_GIT_CREDENTIAL_COMMAND } }).ok("import", "upgrade")
})

it("gives ssh the registered key, and forbids it to ask", async () => {
  const world = makeWorld()
  const pack = world.repository("acme/p")
  pack.commit(packFiles("p"))
  world.write({ "bin/ssh": `#!/bin/sh\nprintf '%s\\n' "$@" >${world.path}/args\nexec git upload-pack ${pack.path}\n` })
  await world.ok("import", "credential", "add", "packs.invalid", "--ssh-key-file", "it's a key", "--global")
  const env = { PATH: `${world.path}/bin:${process.env["PATH"]}` }
  await world.with({ env }).ok("import", "add", "git@packs.invalid:acme/p.git")
  const args = readFileSync(join(world.path, "args"), "utf8").split("\n")
  expect(args).toEqual(expect.arrayContaining([join(world.path, "café town", "it's a key"), "BatchMode=yes"]))
})

it("leaves nothing behind when it is interrupted", async () => {
  const world = makeWorld()
  const host = await serve(() => running.child.kill("SIGINT"))
  const running = world.start("import", "add", `${host}/p.git`, "--version", `sha:${"a".repeat(40)}`)
  expect((await running.finished).code).toBe(130)
  expect([world.cached(), world.cached("staging"), world.read("pack.toml")]).toEqual([[], [], undefined])
})
