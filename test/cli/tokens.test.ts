import * as Effect from "effect/Effect"
import { describe, expect, it } from "vitest"
import * as argument from "../../src/cli/frontend/argument.ts"
import { command } from "../../src/cli/frontend/command.ts"
import { decodeInput } from "../../src/cli/frontend/decode.ts"
import * as flag from "../../src/cli/frontend/flag.ts"
import { resolve } from "../../src/cli/frontend/resolve.ts"
import { tokensOf } from "../../src/cli/frontend/run.ts"

const send = command({
  summary: "Send",
  args: { target: argument.required("target"), rest: argument.zeroOrMore("text") },
  flags: {
    force: flag.boolean("-f, --force", ""),
    dry: flag.boolean("-d, --dry-run", ""),
    limit: flag.count("-n, --limit N", ""),
    message: flag.text("-m, --message TEXT", ""),
    vars: flag.pairs("--var, --param KEY=VALUE", ""),
    labels: flag.commaList("-l, --label NAMES", ""),
    version: flag.text("--version V", ""),
  },
})
const root = command({ summary: "Root", subcommands: { send: async () => send, mail: async () => send } })

const parse = async (...words: ReadonlyArray<string>): Promise<unknown> => {
  const resolved = await resolve(root, words)
  const tokens = tokensOf(resolved)
  const input = decodeInput(resolved.command, tokens).pipe(Effect.catchAll(({ message }) => Effect.succeed(message)))
  return tokens.problems[0] ?? Effect.runSync(input)
}

describe("reading a command line", () => {
  it.each([
    [["-n5", "a"], { limit: 5 }],
    [["a", "-n=5"], { limit: 5 }],
    [["a", "-fd"], { force: true, dry: true }],
    [["a", "-fn", "3"], { force: true, limit: 3 }],
    [["a", "--limit", "1", "--limit", "2"], { limit: 2 }],
    [["a", "--var=a=1", "--param", "b=", "--var", "c=x\ny"], { vars: { a: "1", b: "", c: "x\ny" } }],
    [["a", "--message="], { message: "" }],
    [["a", "--message=two\nlines"], { message: "two\nlines", rest: [] }],
    [["a", "-m", "--help"], { message: "--help" }],
    [["--force", "1"], { force: true, target: "1" }],
    [["a", "--force=false", "-d=0"], { force: false, dry: false }],
    [["--", "--help", "-f"], { target: "--help", rest: ["-f"], force: false }],
    [["a", "- fix the build", "--not a flag", "-"], { rest: ["- fix the build", "--not a flag", "-"] }],
    [["a", "b", "--city", "x", "c"], { rest: ["b", "c"] }],
    [["a", "-l", "x, y", "-lz"], { labels: ["x", "y", "z"] }],
    [["a", "--version", "1.2"], { version: "1.2" }],
    [[""], { target: "" }],
  ])("understands %j", async (words, expected) => {
    expect(await parse("send", ...words)).toMatchObject(expected)
  })

  it.each([
    [["a", "--forc"], 'unknown flag --forc. Did you mean "--force"?'],
    [["a", "--FORCE"], 'unknown flag --FORCE. Did you mean "--force"?'],
    [["a", "-fx"], "unknown flag -x."],
    [["a", "-x marks the spot"], 'unknown flag -x. If it is text, put "--" before it.'],
    [["a", "--log-level", "debug"], "unknown flag --log-level."],
    [["a", "--limit"], "--limit needs a value"],
    [["a", "-n", "-5"], '--limit needs a whole number, but got "-5"'],
    [["a", "--force=maybe"], '--force needs true or false, but got "maybe"'],
    [["a", "--var", "novalue"], '--var needs KEY=VALUE, but got "novalue"'],
    [[], "missing argument <target>"],
  ])("refuses %j", async (words, message) => {
    expect(await parse("send", ...words)).toBe(message)
  })

  it("does not take a flag's value for a command", async () => {
    expect((await resolve(root, ["--rig", "mail", "send", "a"])).path).toEqual(["send"])
  })

  it("lets a command's flags come before its name", async () => {
    expect(await parse("-n", "2", "--force", "send", "a")).toMatchObject({ limit: 2, force: true, target: "a" })
  })
})
