// A provider's options: named choices, each of which stands for some flags.
import type { Section } from "../config/section.ts"

interface Choice {
  readonly value: string
  readonly label: string
  readonly flag_args: ReadonlyArray<string>
  /** Other spellings that mean this choice when they are found among `args`. */
  readonly flag_aliases: ReadonlyArray<ReadonlyArray<string>>
}

/** In the shape of an `options_schema` table. */
export interface Option {
  readonly key: string
  readonly label: string
  readonly type: string
  readonly default: string
  readonly choices: ReadonlyArray<Choice>
}

const readChoice = (table: Section): Choice => ({
  value: table.text("value") ?? "",
  label: table.text("label") ?? "",
  flag_args: table.texts("flag_args"),
  flag_aliases: table.textLists("flag_aliases"),
})

const readOption = (table: Section, base: Option | undefined): Option => {
  const choices = [...(base?.choices ?? []), ...table.sections("choices").map(readChoice)]
  return {
    key: table.requiredText("key"),
    label: table.text("label") || base?.label || "",
    type: table.text("type") || base?.type || "select",
    default: table.text("default") || base?.default || "",
    choices: [...new Map(choices.map((choice) => [choice.value, choice])).values()],
  }
}

/** The options after one more table, which replaces them or, `by_key`, adds to them. */
export const mergeOptions = (base: ReadonlyArray<Option>, layer: Section, byKey: boolean): ReadonlyArray<Option> => {
  if (!layer.has("options_schema")) return base
  const options = new Map(byKey ? base.map((option) => [option.key, option]) : [])
  for (const table of layer.sections("options_schema")) {
    const key = table.requiredText("key")
    if (table.boolean("omit")) options.delete(key)
    else options.set(key, readOption(table, options.get(key)))
  }
  return [...options.values()]
}

export interface SplitArgs {
  /** Those that spell no choice. */
  readonly rest: ReadonlyArray<string>
  readonly chosen: ReadonlyMap<string, string>
}

/** Takes the flags that spell a choice out of `args`, so that no option reaches the command line twice. */
export const splitArgs = (args: ReadonlyArray<string>, options: ReadonlyArray<Option>): SplitArgs => {
  const spellings = options
    .flatMap(({ key, choices }) =>
      choices.flatMap(({ value, flag_args, flag_aliases }) =>
        [flag_args, ...flag_aliases].map((flags) => ({ key, value, flags })),
      ),
    )
    .filter(({ flags }) => flags.length > 0)
    .toSorted((a, b) => b.flags.length - a.flags.length)
  const [rest, chosen] = [[] as Array<string>, new Map<string, string>()]
  for (let at = 0; at < args.length;) {
    const match = spellings.find(({ flags }) => flags.every((flag, offset) => args[at + offset] === flag))
    if (match) chosen.set(match.key, match.value)
    else rest.push(args[at]!)
    at += match?.flags.length ?? 1
  }
  return { rest, chosen }
}

/** Whether words spell one of an option's choices, or give its long flag some other value. */
export const isSettledBy = (words: ReadonlyArray<string>, option: Option): boolean =>
  splitArgs(words, [option]).chosen.size > 0 ||
  option.choices.some(
    ({ flag_args: [flag] }) => flag?.startsWith("--") && words.some((word) => word.split("=")[0] === flag),
  )
