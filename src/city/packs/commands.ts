// The scripts that packs offer as `gc <binding> <words…>`.
import { existsSync, lstatSync } from "node:fs"
import { basename, join, resolve } from "node:path"
import { withTools } from "../../engine/tools.ts"
import type { City } from "../config/city.ts"
import { Section } from "../config/section.ts"
import { escapes, isWithin } from "./confine.ts"
import { foldersIn } from "./walk.ts"
import type { Pack } from "./graph.ts"

export interface PackCommand {
  /** What follows the binding. */
  readonly words: ReadonlyArray<string>
  readonly description: string
  readonly script: string
  readonly helpFile: string | undefined
  readonly pack: Pack
}

export const packName = ({ config, path }: Pack): string => config.section("pack").text("name") || basename(path)

/** A pack that is included, or is the city itself, goes by its own name. */
export const bindingOf = (pack: Pack): string => pack.binding ?? packName(pack)

/** A path stays in its pack, except that one on this machine may start from a variable, such as `{{.CityRoot}}`. */
export const pathAt = (city: City, pack: Pack, base: string, table: Section, key: string, fallback: string): string => {
  const written = table.text(key) || fallback
  const values: Readonly<Record<string, string>> = { CityRoot: city.path, CityName: city.name, ConfigDir: pack.path }
  const filled = written.replaceAll(
    /\{\{\s*\.(CityRoot|CityName|ConfigDir)\s*\}\}/g,
    (_, name: string) => values[name]!,
  )
  const path = resolve(base, filled)
  const leaves = filled === written ? escapes(pack.path, base, written) : !!pack.checkout && !isWithin(pack.path, path)
  return leaves ? table.fail(key, `leads out of the pack: "${written}"`) : path
}

const discover = (city: City, pack: Pack, parents: ReadonlyArray<string>): Array<PackCommand> =>
  foldersIn(join(pack.path, "commands", ...parents)).flatMap((name) => {
    const directory = join(pack.path, "commands", ...parents, name)
    const manifest = Section.readOptional(join(directory, "command.toml"))
    const script = pathAt(city, pack, directory, manifest, "run", "run.sh")
    if (!existsSync(script)) return lstatSync(directory).isDirectory() ? discover(city, pack, [...parents, name]) : []
    const [words, help] = [manifest.texts("command"), join(directory, "help.md")]
    return {
      words: words.length > 0 ? words : [...parents, name],
      description: manifest.text("description") ?? "",
      script,
      helpFile: existsSync(help) ? help : undefined,
      pack,
    }
  })

/** Those under `commands/`, and the older `[[commands]]` tables. */
export const commandsOf = (city: City, pack: Pack): Array<PackCommand> => [
  ...pack.config.sections("commands").map((table) => ({
    words: [table.requiredText("name")],
    description: table.text("description") ?? "",
    script: pathAt(city, pack, pack.path, table, "script", table.requiredText("script")),
    helpFile: table.text("long_description") ? pathAt(city, pack, pack.path, table, "long_description", "") : undefined,
    pack,
  })),
  ...discover(city, pack, []),
]

/** `gcBin` is the program that the script should call to reach this same gc. */
export const commandEnvironment = (
  city: City,
  { pack }: Pick<PackCommand, "pack">,
  gcBin: string,
): NodeJS.ProcessEnv => {
  const runtime = join(city.path, ".gc", "runtime")
  return withTools({
    ...process.env,
    GC_BIN: gcBin,
    GC_CITY: city.path,
    GC_CITY_NAME: city.name,
    GC_CITY_PATH: city.path,
    GC_CITY_RUNTIME_DIR: runtime,
    GC_PACK_DIR: pack.path,
    GC_PACK_NAME: packName(pack),
    GC_PACK_STATE_DIR: join(runtime, "packs", packName(pack)),
  })
}
