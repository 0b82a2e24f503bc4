// What real cities, packs and formulas ask of the command line.
import { existsSync, readdirSync } from "node:fs"
import { join, relative } from "node:path"
import * as Effect from "effect/Effect"
import { expect, it } from "vitest"
import type { Refusal } from "../../src/base/errors.ts"
import { readRoster } from "../../src/city/config/agents.ts"
import { readCity } from "../../src/city/config/city.ts"
import { corePackPath } from "../../src/city/config/packs.ts"
import { filesUnder } from "../../src/city/lint/find.ts"
import { prime } from "../../src/city/prompts/prime.ts"
import { decodeFlag, decodeInput } from "../../src/cli/frontend/decode.ts"
import { resolve } from "../../src/cli/frontend/resolve.ts"
import { tokensOf } from "../../src/cli/frontend/run.ts"
import { root } from "../../src/cli/root.ts"
import { makeCity } from "../support/city.ts"
import { NO_SHARED, hasShared, sharedPath } from "../support/shared.ts"
import { ANY_WORDS, type Call, UNKNOWN, callsInFile, callsInMarkdown } from "../support/shell-calls.ts"

/** Commands that exist in Gas City or Beads, and not here. Any other command that a call names must be ours. */
const NOT_BUILT = [
  ..."dolt dolt-cleanup".split(" "),
  ..."doctor merge-slot rename-prefix worktree".split(" ").map((name) => `bd ${name}`),
]

/** What Gas City or Beads would refuse too. */
const WRONG: Readonly<Record<string, string>> = {
  agents: "the command is gc agent",
  city: "Gas City has no such command",
  issues: "a prompt names it only to say that it does not exist",
  "mail list": "a prompt names it only to say that it does not exist",
  "bd activity": "Beads has dropped it",
  "bd mol list": "Beads has no such command",
  "bd mol step": "Beads has no such command",
  "bd update: unknown flag --note": "the flag is --notes",
  'bd update: --status "escalated"': "a custom status, which Beads refuses unless status.custom lists it",
}

/** A pack's own commands, which the parser never sees. */
const OF_PACKS = ["dev-pack"]

const isLiteral = (word: string): boolean => !word.includes(UNKNOWN) && !word.includes(ANY_WORDS)
const refusalOf = (decode: Effect.Effect<unknown, Refusal>): string | undefined =>
  Effect.runSync(Effect.match(decode, { onSuccess: () => undefined, onFailure: ({ message }) => message }))

/** The command that we lack, or why ours refuses the call. */
const problemsWith = async ({ words, isWhole }: Call): Promise<Array<string>> => {
  const resolved = await resolve(root, words)
  const [{ command, path }, tokens] = [resolved, tokensOf(resolved)]
  const [first] = tokens.positionals
  if (!command.run && first !== undefined) return isLiteral(first) ? [[...path, first].join(" ")] : []
  const badValues = Object.values(command.flags ?? {}).flatMap((flag) => {
    const values = tokens.values.get(flag.name)?.filter(isLiteral) ?? []
    const only = { ...tokens, values: new Map([[flag.name, values]]) }
    return values.length > 0 && refusalOf(decodeFlag(flag, only)) ? `${flag.name} "${values.join('", "')}"` : []
  })
  const [withAll, withFewest] = [tokens.positionals, tokens.positionals.filter((word) => word !== ANY_WORDS)].map(
    (positionals) => refusalOf(decodeInput({ ...command, flags: {} }, { ...tokens, positionals })),
  )
  const badArguments = withAll && withFewest && !tokens.values.has("--help") ? [withAll] : []
  return [...(tokens.problems.length > 0 ? tokens.problems : badArguments), ...badValues]
    .filter((problem) => isWhole || !/^missing argument|needs a value$/.test(problem))
    .map((problem) => `${path.join(" ")}: ${problem.replace(/\.( Did you mean.*)?$/, "")}`)
}

/** Each problem in the calls under some directories, with an example. */
const survey = async (...directories: ReadonlyArray<string>): Promise<[number, Map<string, string>]> => {
  const files = directories.flatMap((directory) => filesUnder(directory))
  const calls = files.flatMap((file) => callsInFile(file).map((call) => [file, call] as const))
  const problems = new Map<string, string>()
  for (const [file, call] of calls)
    for (const problem of await problemsWith(call)) problems.set(problem, `${file}: gc ${call.words.join(" ")}`)
  return [calls.length, problems]
}

it("finds calls as a shell would, and not in prose", () => {
  const text = [
    "Ask gc for work, with `{{ cmd }} hook --claim`. There is no `gc hook --all`.",
    "```sh",
    "# gc nothing",
    'if id=$(bd create "A; then gc b" \\',
    "  -p 1 2>/dev/null | jq .id); then gc sling <agent> $id; fi",
    "```",
  ].join("\n")
  expect(callsInMarkdown(text).map(({ words }) => words)).toEqual([
    ["hook", "--claim"],
    ["bd", "create", "A; then gc b", "-p", "1"],
    ["sling", UNKNOWN, ANY_WORDS],
  ])
})

it("accepts every call in our own pack", async () => {
  const [count, problems] = await survey(corePackPath())
  expect(count).toBeGreaterThan(50)
  expect(problems).toEqual(new Map())
})

it("accepts every right call that real cities and formulas make of a command that we have", async (context) => {
  context.skip(!hasShared, NO_SHARED)
  const [count, problems] = await survey(sharedPath("conformance/cities"), sharedPath("conformance/formulas/packs"))
  expect(count).toBeGreaterThan(2000)
  const excused = [...Object.keys(WRONG), ...NOT_BUILT, ...OF_PACKS]
  expect([...problems].filter(([problem]) => !excused.includes(problem))).toEqual([])
  expect(
    excused.filter((problem) => !problems.has(problem)),
    "no longer a problem",
  ).toEqual([])
})

it("primes every agent of the real cities strictly, but for a prompt that was left out of the copy", (context) => {
  context.skip(!hasShared, NO_SHARED)
  const cities = sharedPath("conformance/cities")
  const importing = (name: string, pack: string): string =>
    `[imports.${name}]\nsource = ${JSON.stringify(join(cities, pack))}\n`
  // gc-toolkit imports gastown by URL, so the copy here stands in for that.
  const standIn = (pack: string): string => (pack === "gc-toolkit" ? importing("gastown", "gastown/packs/gastown") : "")
  const withRig = (name: string, pack: string): string =>
    makeCity({
      "city.toml": `${standIn(pack)}${importing(name, pack)}[[rigs]]\nname = "shop"\npath = "shop"\n${importing(name, pack).replace("[", "[rigs.")}`,
      "shop/README": "",
    }).path
  const paths = [
    ...readdirSync(cities)
      .map((name) => join(cities, name))
      .filter((path) => existsSync(join(path, "city.toml"))),
    // A rig's agents exist only in a city that has a rig.
    ...filesUnder(cities)
      .map((file) => relative(cities, file))
      .filter((file) => file.endsWith("/pack.toml") && !existsSync(join(cities, file, "../city.toml")))
      .map((file) => withRig("p", join(file, ".."))),
  ]
  const failures = new Set<string>()
  let primed = 0
  for (const city of paths.map((path) => readCity(path))) {
    for (const { address } of readRoster(city).agents) {
      try {
        const { content, who } = prime({
          place: () => ({ city, rig: undefined }),
          agent: address,
          env: {},
          strict: true,
        })
        expect(who?.agent).toBe(address)
        expect(content).not.toContain("<no value>")
        if (content) primed++
      } catch (error) {
        failures.add(`${address}: ${String(error).slice(0, 300)}`)
      }
    }
  }
  expect(primed).toBeGreaterThan(50)
  expect([...failures].filter((failure) => !failure.includes("bug-worker-a/prompt.template.md"))).toEqual([])
})
