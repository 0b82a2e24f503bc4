// Checks that are scripts: packs' `doctor/<name>/` and `[[doctor]]`, and the city's `[[doctor.check]]`.
import { existsSync } from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { attempt, attemptToEnd } from "../../base/attempt.ts"
import { Refusal } from "../../base/errors.ts"
import { orderedId } from "../../base/ids.ts"
import { redactTail } from "../../base/secrets.ts"
import { Processes } from "../../engine/processes.ts"
import type { Roster } from "../config/agents.ts"
import type { City } from "../config/city.ts"
import { allPacks } from "../config/composition.ts"
import { Section } from "../config/section.ts"
import { commandEnvironment, packName, pathAt } from "../packs/commands.ts"
import type { Pack } from "../packs/graph.ts"
import { foldersIn } from "../packs/walk.ts"
import { knownSecrets } from "../supervisor/environment.ts"
import type { Check, Probe, Verdict } from "./check.ts"

const KEEP_BYTES = 2 ** 20

interface Scripts {
  readonly run: string
  readonly fix: string | undefined
  readonly help?: string | undefined
}

const execute = (city: City, pack: Pack, program: string, gc: string): Probe<{ code: number; lines: Array<string> }> =>
  Effect.gen(function* () {
    const processes = yield* Processes
    const env = commandEnvironment(city, { pack }, gc)
    const spec = { program, args: [], cwd: pack.path, env, timeoutMs: undefined, keepBytes: KEEP_BYTES }
    const ran = yield* attemptToEnd((signal) => processes.run({ ...spec, tag: orderedId("doctor"), signal }))
    if (ran.ended === "unstarted") {
      const message = ran.code === "EACCES" ? `${program} is not executable. Run chmod +x on it.` : ran.message
      return yield* new Refusal("not_found", message)
    }
    const said = [ran.stdout, ran.stderr].flatMap((text) =>
      redactTail(text, knownSecrets(process.env, env), KEEP_BYTES).split("\n"),
    )
    return { code: ran.exitCode, lines: said.map((line) => line.trim()).filter(Boolean) }
  })

const judge = (city: City, pack: Pack, { run, fix, help }: Scripts, gc: string): Probe<Verdict> =>
  Effect.map(execute(city, pack, run, gc), ({ code, lines: [first, ...details] }) => ({
    status: code === 0 ? "ok" : code === 1 ? "warning" : "error",
    message: first ?? (code === 0 ? "passed" : `exited with ${code}`),
    details,
    advice: `See ${help ?? run}.`,
    fix: fix
      ? Effect.filterOrFail(
          execute(city, pack, fix, gc),
          (ran) => ran.code === 0,
          (ran) => new Refusal("conflict", [`${fix} exited with ${ran.code}`, ...ran.lines.slice(-1)].join(": ")),
        )
      : undefined,
  }))

/** `locate` is put off until the check runs, so that one bad declaration fails only its own check. */
const checkOf = (
  city: City,
  pack: Pack,
  name: string,
  description: string | undefined,
  locate: () => Scripts,
): Check => ({
  name,
  description: description ?? `A script in ${pack.path}`,
  advice: `Mend the check's script or declaration in ${pack.path}.`,
  run: ({ program }) => Effect.flatMap(attempt(locate), (scripts) => judge(city, pack, scripts, program)),
})

const declared = (city: City, pack: Pack, prefix: string, table: Section): Check =>
  checkOf(city, pack, `${prefix}:${table.requiredText("name")}`, table.text("description"), () => ({
    run: pathAt(city, pack, pack.path, table, "script", table.requiredText("script")),
    fix: table.text("fix") ? pathAt(city, pack, pack.path, table, "fix", "") : undefined,
  }))

const descriptionIn = (file: string): string | undefined => {
  try {
    return Section.readOptional(file).text("description")
  } catch {
    // The check reports it.
    return undefined
  }
}

const discovered = (city: City, pack: Pack): Array<Check> =>
  foldersIn(join(pack.path, "doctor")).flatMap((name) => {
    const directory = join(pack.path, "doctor", name)
    const present = (file: string): string | undefined =>
      existsSync(join(directory, file)) ? join(directory, file) : undefined
    if (!present("run.sh") && !present("doctor.toml")) return []
    const file = join(directory, "doctor.toml")
    return checkOf(city, pack, `${packName(pack)}:${name}`, descriptionIn(file), () => {
      const manifest = Section.readOptional(file)
      const hasFix = manifest.text("fix") || present("fix.sh")
      return {
        run: pathAt(city, pack, directory, manifest, "run", "run.sh"),
        fix: hasFix ? pathAt(city, pack, directory, manifest, "fix", "fix.sh") : undefined,
        help: present("help.md"),
      }
    })
  })

const isNamed = ({ values }: Section): boolean => typeof values["name"] === "string" && values["name"] !== ""

/** A pack that several rigs import is checked once. */
export const scriptChecks = (roster: Roster): Array<Check> => {
  const { city } = roster
  const ofPack = (pack: Pack): Array<Check> => {
    const tables = pack.config.sections("doctor").filter(isNamed)
    const checks = [...tables.map((table) => declared(city, pack, packName(pack), table)), ...discovered(city, pack)]
    return checks.filter(({ name }, at) => checks.findIndex((other) => other.name === name) === at)
  }
  const local = city.files.flatMap((file) => file.section("doctor").sections("check")).filter(isNamed)
  return [
    ...[...new Map(allPacks(roster).map((pack) => [pack.path, pack])).values()].flatMap(ofPack),
    ...local.map((table) => declared(city, roster.cityPacks.at(-1)!, "local", table)),
  ]
}
