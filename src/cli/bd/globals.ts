// The flags that Beads takes on every command, before or after its name.
import { existsSync, realpathSync, statSync } from "node:fs"
import { basename, dirname, resolve, sep } from "node:path"
import type * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { Refusal } from "../../base/errors.ts"
import { ancestorWith } from "../../city/config/ancestors.ts"
import { CITY_FILE, findPlace, type Place } from "../../city/config/city.ts"
import { type Command, Globals, type Values } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { caller } from "../layers.ts"
import { Quiet } from "./confirm.ts"

const FLAGS = {
  bdActor: flag.text("--actor NAME", "Who is acting (default: $BEADS_ACTOR, the session's name, or $USER)"),
  bdDirectory: flag.text("-C, --directory DIR", "Work in DIR, on the beads of the rig or city that it is in"),
  bdDatabase: flag.text("--db DIR/.beads", "Work on the beads of the rig or city at DIR"),
  bdQuiet: flag.boolean("-q, --quiet", "Do not confirm changes"),
  bdLocal: flag.boolean("--sandbox, --no-daemon", "Start no daemon and push nothing (always so)"),
}

const FORMAT = flag.choice("--format FORMAT", "Another spelling of --json", ["json"])

type Scope = Context.Tag.Service<Globals>

/** A rig may lie outside its city, which is then the one that the command was run in. */
const placeAt = (directory: string, { city }: Scope): Place | undefined => {
  const env = { ...process.env, GC_RIG: undefined }
  const here = (): string | undefined => findPlace({ city, rig: undefined, cwd: process.cwd(), env })?.city.path
  const GC_CITY = (city ? undefined : ancestorWith(CITY_FILE, directory)) ?? here()
  return findPlace({ city: undefined, rig: undefined, cwd: directory, env: { ...env, GC_CITY } })
}

const ownerOf = (database: string): string => {
  const owner = [resolve(database), dirname(resolve(database))].find((path) => basename(path) === ".beads")
  if (owner !== undefined) return dirname(owner)
  throw new Refusal("invalid_argument", "--db takes a rig's .beads directory. To name a store, use --store.")
}

const scopeOf = ({ bdDirectory, bdDatabase }: Values<typeof FLAGS>, given: Scope): Scope => {
  const named = bdDatabase === undefined ? bdDirectory : ownerOf(resolve(bdDirectory ?? ".", bdDatabase))
  if (named === undefined) {
    // A step that works outside its rig's directory has only this to say which rig it is in.
    const hint = given.city || given.rig || process.env["GC_RIG"] ? undefined : process.env["BEADS_DIR"]
    const place = hint && existsSync(dirname(hint)) ? placeAt(realpathSync(dirname(hint)), given) : undefined
    return place?.rig ? { ...given, city: place.city.path, rig: place.rig.name } : given
  }
  if (!statSync(named, { throwIfNoEntry: false })?.isDirectory())
    throw new Refusal("not_found", `${named} is not a directory`)
  const directory = realpathSync(named)
  const place = placeAt(directory, given)
  if (place && !place.rig && !(directory + sep).startsWith(place.city.path + sep))
    throw new Refusal("not_found", `${directory} is in neither the city ${place.city.name} nor one of its rigs`)
  process.chdir(place && bdDatabase !== undefined ? (bdDirectory ?? ".") : directory)
  return place ? { ...given, city: place.city.path, rig: given.rig ?? place.rig?.name } : given
}

/** The command, and all below it, with those flags. */
export const withBeadsFlags = (command: Command): Command => {
  const { run, subcommands } = command
  const own = Object.values(command.flags ?? {})
  const takesFormat = own.includes(flag.json) && !own.some(({ name }) => name === FORMAT.name)
  return {
    ...command,
    flags: { ...command.flags, ...FLAGS, ...(takesFormat && { bdFormat: FORMAT }) },
    ...(subcommands && {
      subcommands: Object.fromEntries(
        Object.entries(subcommands).map(([name, load]) => [name, async () => withBeadsFlags(await load())]),
      ),
    }),
    ...(run && {
      run: (input) =>
        Effect.gen(function* () {
          const [ours, given] = [input as Values<typeof FLAGS>, yield* Globals]
          const scope = yield* attempt(() => scopeOf(ours, given))
          if (ours.bdActor) Object.assign(caller, { actor: ours.bdActor })
          const { bdFormat, ...rest } = Object.fromEntries(Object.entries(input).filter(([key]) => !(key in FLAGS)))
          return yield* run(bdFormat ? { ...rest, json: true } : rest).pipe(
            Effect.provideService(Globals, scope),
            Effect.provideService(Quiet, ours.bdQuiet),
          )
        }),
    }),
  }
}
