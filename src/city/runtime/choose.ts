// From a city's config to the runtime that it asks for.
import { existsSync } from "node:fs"
import { join, resolve } from "node:path"
import { Refusal } from "../../base/errors.ts"
import { didYouMean } from "../../base/suggest.ts"
import type { City } from "../config/city.ts"
import { allPacks, compose } from "../config/composition.ts"
import { Settings } from "../config/settings.ts"
import { escapes } from "../packs/confine.ts"
import { findProgram } from "./program.ts"
import type { RuntimeChoice } from "./service.ts"
import { runtimeDirectory } from "./socket.ts"

const BUILT_IN = ["tmux", "subprocess", "acp"]

export interface RuntimeProgram {
  readonly program: string
  /** Prompts reach its agents only by `nudge`, which is therefore not optional. */
  readonly needsNudge: boolean
  /** The `file:line` of a pack's declaration. */
  readonly declaredAt?: string
}

/** The `[runtimes.<name>]` tables of all the city's packs. */
const packRuntimes = (city: City): Map<string, RuntimeProgram> => {
  const found = new Map<string, RuntimeProgram>()
  for (const pack of allPacks(compose(city))) {
    const tables = pack.config.section("runtimes")
    for (const name of tables.keys) {
      const table = tables.section(name)
      const [command, declaredAt, earlier] = [table.requiredText("command"), table.placeOf("command"), found.get(name)]
      if (BUILT_IN.includes(name)) tables.fail(name, "has the name of a built-in runtime")
      if (earlier && earlier.declaredAt !== declaredAt) tables.fail(name, `is also declared at ${earlier.declaredAt}`)
      if (table.integer("protocol")) table.fail("protocol", "must be 0, the only version that there is")
      if (pack.checkout && escapes(pack.path, pack.path, command)) table.fail("command", "leads out of the pack")
      const program = command.includes("/") ? resolve(pack.path, command) : command
      found.set(name, { program, declaredAt, needsNudge: table.text("prompt_delivery") === "nudge-fallback" })
    }
  }
  return found
}

/** What a word on the command line names: a file, else a pack's runtime, else a program on the PATH. */
export const runtimeProgram = (
  word: string,
  city: () => City | undefined,
  env: NodeJS.ProcessEnv,
  cwd: string,
): RuntimeProgram => {
  const local = findProgram(`./${word}`, "", cwd)
  const home = local || word.includes("/") ? undefined : city()
  const named = (home && packRuntimes(home).get(word)) ?? { program: local ?? word, needsNudge: false }
  const program = findProgram(named.program, env["PATH"], cwd)
  if (program) return { ...named, program }
  const why = existsSync(resolve(cwd, named.program)) ? "is not an executable file" : "was not found"
  throw new Refusal("not_found", `the runtime program "${named.program}" ${why}.`)
}

/** Where `tmux -L` looks for `[session] socket`. */
const namedSocket = (settings: Settings, env: NodeJS.ProcessEnv): string | undefined => {
  const name = settings.text("socket")
  if (!name) return undefined
  if (name === "default" || !/^\w[\w.-]*$/.test(name))
    settings
      .setter("socket")!
      .fail("socket", 'must be letters, digits, _, . and -, and not "default", which is your own tmux')
  return join(env["TMUX_TMPDIR"] || "/tmp", `tmux-${process.getuid!()}`, name)
}

/** By `GC_SESSION`, else `[session] provider`, else tmux if it is installed, else plain processes. */
export const chooseRuntime = (city: City, env: NodeJS.ProcessEnv): RuntimeChoice => {
  const settings = new Settings(city.files).within("session")
  const tmux = findProgram("tmux", env["PATH"], city.path)
  // To a setup command, the same variable is the name of its session.
  const named = env["GC_SESSION"] === env["GC_SESSION_NAME"] ? undefined : env["GC_SESSION"]
  const name = named || settings.text("provider") || (tmux ? "tmux" : "subprocess")
  const refuse = (complaint: string): never => {
    const table = named ? undefined : settings.layers.findLast((layer) => layer.has("provider"))
    if (table) return table.fail("provider", complaint)
    throw new Refusal("invalid_argument", `GC_SESSION ${complaint}`)
  }
  const directory = runtimeDirectory(city, name)
  if (name === "subprocess") return { kind: name, directory }
  if (name === "acp")
    return {
      kind: name,
      directory,
      handshakeMs: settings.layers.map((layer) => layer.section("acp").duration("handshake_timeout")).findLast(Boolean),
    }
  if (name === "tmux")
    return {
      kind: name,
      directory,
      program: tmux ?? refuse('is "tmux", which is not installed. Install it, or use "subprocess".'),
      link: namedSocket(settings, env),
    }
  const declared = name.startsWith("exec:")
    ? new Map([[name, { program: name.slice("exec:".length) }]])
    : packRuntimes(city)
  const known = [...BUILT_IN, ...declared.keys()]
  const wanted =
    declared.get(name)?.program ??
    refuse(`is "${name}", which is not ${known.join(", ")} or exec:PROGRAM.${didYouMean(name, known)}`)
  const program =
    findProgram(wanted, env["PATH"], city.path) ?? refuse(`needs "${wanted}", which is missing or not executable.`)
  return { kind: "exec", directory, program }
}
