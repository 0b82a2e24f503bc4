// Finds the pack command that a command line names. It is loaded only once no built-in command has matched.
import * as Effect from "effect/Effect"
import { readText } from "../../base/document.ts"
import { type GcError, InvalidInput, isGcError } from "../../base/errors.ts"
import { type Place, findPlace } from "../../city/config/city.ts"
import { allPacks, compose, packsServing } from "../../city/config/composition.ts"
import { type PackCommand, bindingOf, commandEnvironment, commandsOf } from "../../city/packs/commands.ts"
import { locateStore } from "../../city/storage/setting.ts"
import { type Command, GLOBAL_FLAGS, command } from "../frontend/command.ts"
import type { Resolved } from "../frontend/resolve.ts"
import { looksLikeFlag, tokenize } from "../frontend/tokens.ts"
import { runScript } from "./script.ts"

const FLAGS = Object.values(GLOBAL_FLAGS)

/** Our flags at the start of some words, and the rest. */
const splitFlags = (words: ReadonlyArray<string>): [ReadonlyArray<string>, ReadonlyArray<string>] => {
  let at = 0
  while (looksLikeFlag(words[at] ?? "")) at += FLAGS.find(({ name }) => name === words[at])?.placeholder ? 2 : 1
  return [words.slice(0, at), words.slice(at)]
}

const startsWith = (words: ReadonlyArray<string>, start: ReadonlyArray<string>): boolean =>
  start.every((word, at) => words[at] === word)

/** For help, which needs no arguments. */
const describe = (commands: ReadonlyArray<PackCommand>, binding: string, words: ReadonlyArray<string>): Command => {
  const below = commands.filter((entry) => startsWith(entry.words, words))
  const own = below.findLast((entry) => entry.words.length === words.length)
  const next = [...new Set(below.flatMap((entry) => entry.words[words.length] ?? []))].toSorted()
  return command({
    summary: own?.description.replace(/\.$/, "") || `${own ? "A command" : "Commands"} of the ${binding} pack`,
    details: own?.helpFile ? readText(own.helpFile).trim() : "",
    subcommands: Object.fromEntries(
      next.map((word) => [word, async () => describe(commands, binding, [...words, word])]),
    ),
  })
}

const asksForHelp = (args: ReadonlyArray<string>): boolean =>
  args.slice(0, args.includes("--") ? args.indexOf("--") : undefined).some((arg) => arg === "--help" || arg === "-h")

const failing = (error: GcError, path: ReadonlyArray<string>): Resolved => ({
  command: command({ summary: error.message, run: () => Effect.fail(error) }),
  path,
  rest: [],
})

const inCity = (
  { city, rig }: Place,
  [binding = "", ...words]: ReadonlyArray<string>,
  flags: ReadonlyArray<string>,
  env: NodeJS.ProcessEnv,
): Resolved | undefined => {
  const composition = compose(city)
  // Rigs may import different packs under one name. Another rig's counts only where this place has none.
  const [here = [], anywhere = []] = [packsServing(composition, rig?.name ?? ""), allPacks(composition)].map((all) =>
    all.filter((pack) => bindingOf(pack) === binding),
  )
  const packs = here.length > 0 ? here : anywhere
  const commands = packs.flatMap((pack) => commandsOf(city, pack))
  if (commands.length === 0) {
    if (composition.unavailable.length === 0) return undefined
    const unknown = {
      severity: "error",
      message: `gc: unknown command "${binding}". It may be in a missing pack.`,
    } as const
    throw new InvalidInput([unknown, ...composition.unavailable.map((warning) => warning())])
  }
  let depth = 0
  while (depth < words.length && commands.some((entry) => startsWith(entry.words, words.slice(0, depth + 1)))) depth++
  const found = commands
    .filter((entry) => startsWith(words, entry.words))
    .toSorted((a, b) => a.words.length - b.words.length)
    .at(-1)
  const named = found?.words ?? words.slice(0, depth)
  const [path, args, help] = [[binding, ...named], words.slice(named.length), describe(commands, binding, named)]
  if (!found) return { command: help, path, rest: [...flags, ...args] }
  const run = () => runScript(found.script, args, { ...commandEnvironment(city, found, process.argv[1]!), ...env })
  return { command: { ...help, run, ownsSignals: true }, path, rest: asksForHelp(args) ? ["--help"] : flags }
}

/** Our flags may stand on either side of the binding. All after the command's name is the script's. */
export const resolvePackCommand = (argv: ReadonlyArray<string>): Resolved | undefined => {
  const [before, [binding, ...others]] = splitFlags(argv)
  if (binding === undefined) return undefined
  const [after, words] = splitFlags(others)
  const flags = [...before, ...after]
  const { values } = tokenize(flags, FLAGS)
  const [city, rig, store] = ["--city", "--rig", "--store"].map((name) => values.get(name)?.[0])
  try {
    const place = findPlace({ city, rig, cwd: process.cwd(), env: process.env })
    const env = { ...(rig && { GC_RIG: rig }), ...(store && { GC_STORE_URL: locateStore(store, process.cwd()) }) }
    return place && inCity(place, [binding, ...words], flags, env)
  } catch (error) {
    if (isGcError(error)) return failing(error, [])
    throw error
  }
}
