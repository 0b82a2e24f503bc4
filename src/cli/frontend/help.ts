import * as Effect from "effect/Effect"
import { columns, print } from "../output.ts"
import { GLOBAL_FLAGS } from "./command.ts"
import type { Flag } from "./flag.ts"
import type { Resolved } from "./resolve.ts"

const section = (title: string, lines: ReadonlyArray<string>): string =>
  lines.length === 0 ? "" : [`${title}:`, ...lines.map((line) => `  ${line}`)].join("\n")

const flagLines = (flags: ReadonlyArray<Flag<unknown>>): ReadonlyArray<string> =>
  columns(
    flags.map(({ spellings, placeholder, repeats, help }) => [
      `${spellings[0]!.startsWith("--") ? "    " : ""}${spellings.join(", ")} ${placeholder ?? ""}`.trimEnd(),
      repeats ? `${help} (repeatable)` : help,
    ]),
  )

const helpText = async ({ command, path }: Resolved): Promise<string> => {
  const name = ["gc", ...path].join(" ")
  const children = await Promise.all(
    Object.entries(command.subcommands ?? {})
      .filter(([word]) => !command.hidden?.includes(word))
      .map(async ([word, load]) => [word, (await load()).summary]),
  )
  const args = Object.values(command.args ?? {}).map(({ usage }) => usage)
  return [
    `${command.summary}.`,
    command.details ?? "",
    section("Usage", [
      ...(command.run ? [[name, ...args, "[flags]"].join(" ")] : []),
      ...(children.length > 0 ? [`${name} <command>`] : []),
    ]),
    section("Commands", columns(children)),
    section("Examples", command.examples ?? []),
    section("Flags", flagLines(Object.values(command.flags ?? {}))),
    section("Global flags", flagLines(Object.values(GLOBAL_FLAGS))),
    children.length > 0 ? `Run "${name} <command> --help" for more about a command.` : "",
  ]
    .filter((part) => part !== "")
    .join("\n\n")
}

export const printHelp = (resolved: Resolved): Effect.Effect<void> =>
  Effect.flatMap(
    Effect.promise(() => helpText(resolved)),
    print,
  )
