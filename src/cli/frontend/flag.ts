// The kinds of flag that commands declare: an @effect/cli option, with what the tokenizer and the help need to know.
import * as Options from "@effect/cli/Options"
import * as Option from "effect/Option"
import { parseDuration } from "../../base/duration.ts"

export interface Flag<A> {
  /** With their dashes. The first long one is the flag's name. */
  readonly spellings: ReadonlyArray<string>
  readonly name: string
  /** What the help calls the value. A switch has none. */
  readonly placeholder: string | undefined
  /** Whether every use counts. Otherwise the last one wins. */
  readonly repeats: boolean
  readonly help: string
  /** The only values that it takes. */
  readonly choices?: ReadonlyArray<string>
  readonly options: Options.Options<A>
}

/** `usage` is written as the help shows it: `-t, --title TEXT`, `--var, --param KEY=VALUE`, `--force`. */
const declare = <A>(
  usage: string,
  help: string,
  build: (name: string) => Options.Options<A>,
  repeats = false,
): Flag<A> => {
  const words = usage.split(/,? /)
  const spellings = words.filter((word) => word.startsWith("-"))
  const name = spellings.find((word) => word.startsWith("--"))!
  const placeholder = words.find((word) => !word.startsWith("-"))
  return { spellings, name, placeholder, repeats, help, options: build(name.slice(2)) }
}

export const boolean = (usage: string, help: string): Flag<boolean> => declare(usage, help, Options.boolean)

export const text = (usage: string, help: string): Flag<string | undefined> =>
  declare(usage, help, (name) => Options.withDefault(Options.text(name), undefined))

/** A value that `decode` understands. `expected` finishes the sentence "--limit needs …". */
export const decoded = <A>(
  usage: string,
  help: string,
  expected: string,
  decode: (value: string) => A | undefined,
): Flag<A | undefined> =>
  declare(usage, help, (name) =>
    Options.text(name).pipe(
      Options.filterMap((value) => Option.fromNullable(decode(value)), expected),
      Options.withDefault(undefined),
    ),
  )

export const count = (usage: string, help: string): Flag<number | undefined> =>
  decoded(usage, help, "a whole number", (value) => (/^\d{1,15}$/.test(value) ? Number(value) : undefined))

/** In milliseconds. */
export const duration = (usage: string, help: string): Flag<number | undefined> =>
  decoded(usage, help, "a duration such as 30s or 1h30m", parseDuration)

export const choice = <const A extends string>(
  usage: string,
  help: string,
  choices: ReadonlyArray<A>,
): Flag<A | undefined> => ({
  choices,
  ...decoded(usage, `${help}: ${choices.join(", ")}`, `one of ${choices.join(", ")}`, (value) =>
    choices.find((known) => known === value),
  ),
})

const repeated = (name: string): Options.Options<Array<string>> => Options.repeated(Options.text(name))

/** One item per use. */
export const list = (usage: string, help: string): Flag<ReadonlyArray<string>> => declare(usage, help, repeated, true)

const splitAtCommas = (values: ReadonlyArray<string>): Array<string> =>
  values.flatMap((value) => value.split(",").map((item) => item.trim())).filter((item) => item !== "")

/** Items are separated by commas, or given one per use. */
export const commaList = (usage: string, help: string): Flag<ReadonlyArray<string>> =>
  declare(usage, help, (name) => Options.map(repeated(name), splitAtCommas), true)

/** A `commaList` for which an empty list is not the same as none. */
export const optionalCommaList = (usage: string, help: string): Flag<ReadonlyArray<string> | undefined> =>
  declare(
    usage,
    help,
    (name) => Options.map(repeated(name), (values) => (values.length > 0 ? splitAtCommas(values) : undefined)),
    true,
  )

const toRecord = (items: ReadonlyArray<string>): Option.Option<Record<string, string>> =>
  items.every((item) => item.indexOf("=") > 0)
    ? Option.some(Object.fromEntries(items.map((item) => item.split(/=(.*)/s, 2))))
    : Option.none()

/** One `key=value` per use. The value may be empty, or hold more `=` signs. */
export const pairs = (usage: string, help: string): Flag<Readonly<Record<string, string>>> =>
  declare(usage, help, (name) => Options.filterMap(repeated(name), toRecord, "KEY=VALUE"), true)

export const json: Flag<boolean> = boolean("--json", "Print the result as JSON")
