import { realpathSync } from "node:fs"
import { join, relative, resolve } from "node:path"
import { isatty } from "node:tty"
import * as Effect from "effect/Effect"
import { attempt } from "../base/attempt.ts"
import { type GcError, Refusal } from "../base/errors.ts"
import { CITY_FILE } from "../city/config/city.ts"
import { type NewCity, initCity, refuseExisting } from "../city/init/index.ts"
import { readinessWarnings } from "../city/init/providers.ts"
import { TEMPLATES } from "../city/init/templates.ts"
import { EDIT_FLAGS, wouldWrite } from "./edited.ts"
import * as argument from "./frontend/argument.ts"
import { type Command, Globals, type Values, command } from "./frontend/command.ts"
import * as flag from "./frontend/flag.ts"
import { withProcesses } from "./layers.ts"
import { print, printError, printResult } from "./output.ts"
import { askChoices } from "./wizard.ts"

const dolt = (name: string): flag.Flag<string | undefined> =>
  flag.text(`--dolt-${name} VALUE`, "Refused: beads are not kept in Dolt")

const FLAGS = {
  name: flag.text("--name NAME", "The city's name (default: the directory's)"),
  prefix: flag.text("--prefix PREFIX", "How its beads' ids start (default: from the name)"),
  template: flag.choice("--template NAME", "What to start with", TEMPLATES),
  from: flag.text("--from DIRECTORY", "Copy this city, without its beads and local state"),
  file: flag.text("--file FILE", "Use this file as city.toml"),
  provider: flag.text("--default-provider NAME", "The coding agent to configure, such as claude"),
  providers: flag.commaList("--providers NAMES", "Other coding agents to configure"),
  unrestricted: flag.boolean("--unrestricted", "Let the coding agents run any command without asking"),
  preserveExisting: flag.boolean("--preserve-existing", "In an existing city, add only the files that it lacks"),
  skipReadiness: flag.boolean("--skip-provider-readiness", "Do not check that the coding agents are installed"),
  noStart: flag.boolean("--no-start", "Only write the files"),
  allowMismatch: flag.boolean("--allow-supervisor-mismatch", "Use a running supervisor of another gc version as it is"),
  yes: flag.boolean("--yes", "Ask no questions"),
  ...EDIT_FLAGS,
  profile: flag.text("--bootstrap-profile NAME", "Has no effect"),
  doltHost: dolt("host"),
  doltPort: dolt("port"),
  doltUser: dolt("user"),
  doltDatabase: dolt("database"),
  doltProject: dolt("project-id"),
}

const refuse = (message: string): Effect.Effect<never, GcError> => new Refusal("invalid_argument", message)

const sourceOf = (flags: Values<typeof FLAGS>): Effect.Effect<NewCity["source"], GcError> => {
  const { template, from, file, provider, unrestricted } = flags
  if (flags.doltHost ?? flags.doltPort ?? flags.doltUser ?? flags.doltDatabase ?? flags.doltProject)
    return refuse("beads are not kept in Dolt. Leave out --dolt-*, and for a server set [storage] url in city.toml.")
  const providers = [...new Set(provider ? [provider, ...flags.providers] : flags.providers)]
  const isChosen = template !== undefined || providers.length > 0
  if ([from, file, isChosen || unrestricted].filter(Boolean).length > 1)
    return refuse("--from and --file each bring a whole config, so they go with no template, provider or each other")
  if (from) return Effect.succeed({ from: resolve(from) })
  if (file) return Effect.succeed({ file: resolve(file) })
  const mayAsk = !(isChosen || flags.yes || flags.json || flags.preserveExisting) && isatty(0) && isatty(1)
  return mayAsk
    ? askChoices(unrestricted)
    : Effect.succeed({ template: template ?? "minimal", providers, unrestricted })
}

/** The city has been made, so a failure to start it is a warning. Its other warnings have been given. */
const tryStart = (path: string, allowMismatch: boolean) =>
  Effect.flatMap(
    Effect.promise(() => import("./city/start.ts")),
    ({ startAt }) => Effect.either(startAt(path, { mismatch: allowMismatch ? "allow" : undefined })),
  )

export const init: Command = command({
  summary: "Make a directory into a city, and start it",
  details: `On a terminal it asks for a template and a coding agent, unless a flag has chosen.
No file that exists is replaced. If the city cannot be started, that is only a warning.`,
  examples: ["gc init my-city", "gc init . --name shop --default-provider claude", "gc init new-city --from old-city"],
  args: { path: argument.optional("path") },
  flags: FLAGS,
  run: (flags) =>
    Effect.gen(function* () {
      const { prefix, preserveExisting, dryRun } = flags
      const target = { path: resolve(flags.path ?? (yield* Globals).city ?? "."), preserveExisting }
      yield* attempt(() => refuseExisting(target))
      const source = yield* sourceOf(flags)
      const made = yield* withProcesses(initCity({ ...target, name: flags.name || undefined, prefix, source }, dryRun))
      const { template, providers } = "template" in source ? source : { template: undefined, providers: [] }
      const isUnused = made.kept.includes(join(target.path, CITY_FILE)) && (flags.template || providers.length > 0)
      const start = flags.noStart || dryRun ? undefined : yield* tryStart(realpathSync(made.path), flags.allowMismatch)
      const started = start?._tag === "Right" ? start.right : undefined
      const warnings = [
        ...made.warnings,
        ...(flags.skipReadiness ? [] : readinessWarnings(providers)),
        ...(flags.profile ? ["--bootstrap-profile has no effect"] : []),
        ...(isUnused ? [`${CITY_FILE} was kept, so it has not got the template's imports or the providers`] : []),
        ...(start?._tag === "Left" ? [`the city was not started: ${start.left.message}`] : []),
      ]
      const inCity = (files: ReadonlyArray<string>): Array<string> =>
        files.map((file) => relative(target.path, file)).filter((file) => !file.startsWith("../"))
      const [written, kept] = [inCity(made.files), inCity(made.kept)]
      if (flags.json) {
        const mode = template ? (flags.template ? "template" : "default") : flags.from ? "from" : "file"
        const result = { city_path: made.path, city_name: made.name, mode, template, provider: providers[0] }
        return yield* printResult({
          ...result,
          started: started !== undefined,
          written,
          kept,
          warnings,
          dry_run: dryRun,
          files: made.files,
        })
      }
      yield* Effect.forEach(warnings, (warning) => printError(`warning: ${warning}`))
      if (dryRun) return yield* print(wouldWrite(made.files))
      yield* print([
        `City "${made.name}" is in ${made.path}`,
        ...written.map((file) => `  wrote ${file}`),
        ...kept.map((file) => `  kept ${file}`),
        ...(started ? [`It is running under the supervisor (PID ${started.pid}). "gc stop" stops it.`] : []),
        `In that directory, try: ${template === "minimal" ? "gc formula run hello" : "gc rig add PATH"}`,
      ])
    }),
})
