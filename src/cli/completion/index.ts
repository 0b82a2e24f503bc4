import * as Effect from "effect/Effect"
import * as argument from "../frontend/argument.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { oneLine, print } from "../output.ts"
import { completionScript, SHELLS } from "./scripts.ts"

const bare = flag.boolean("--no-descriptions", "Offer only the words")

export const completion: Command = command({
  summary: "Print a script that completes commands, ids and names",
  details: '"gc shell install" adds it to your shell\'s start-up file.',
  subcommands: Object.fromEntries(
    SHELLS.map((shell) => [
      shell,
      async () =>
        command({
          summary: `Print the script for ${shell}`,
          examples: [`gc completion ${shell}`],
          flags: { bare },
          run: (given) => print(completionScript(shell, !given.bare).trimEnd()),
        }),
    ]),
  ),
})

/** A shell waits for this at every Tab, so a store that does not answer soon offers nothing. */
const PATIENCE_MS = 2000

export const complete = (root: Command): Command =>
  command({
    summary: "List what could complete the last of these words",
    examples: ["gc __complete -- session pe"],
    args: { words: argument.zeroOrMore("word") },
    flags: { bare },
    run: (given) =>
      Effect.gen(function* () {
        const { candidates } = yield* Effect.promise(() => import("./candidates.ts"))
        const found = yield* Effect.timeoutOption(Effect.disconnect(candidates(root, given.words)), PATIENCE_MS)
        const lines = found._tag === "Some" ? found.value : []
        yield* print(
          lines.map(([word, help]) =>
            given.bare || help === "" ? oneLine(word) : `${oneLine(word)}\t${oneLine(help)}`,
          ),
        )
      }),
  })
