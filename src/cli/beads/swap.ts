import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import { Refusal } from "../../base/errors.ts"
import { swapMetadata } from "../../city/beads/swap.ts"
import { checkStoreRef } from "../../city/store-ref.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { caller, currentWorkspace, updating } from "../layers.ts"
import { oneLine, print, printResult } from "../output.ts"

export const swap: Command = command({
  summary: "Set a metadata key only if it has the value expected",
  details: "The outcome is swapped, already_next or conflict. Each exits 0.",
  examples: ["gc beads metadata-cas mc-4k2xa --store-ref city:my-city --key lock --expected= --next ada"],
  args: { id: argument.required("id") },
  flags: {
    ref: flag.text("--store-ref REF", "Where the bead is: city:NAME or rig:NAME"),
    key: flag.text("--key KEY", "The key"),
    expected: flag.text("--expected VALUE", "Its value now. Empty also stands for none"),
    next: flag.text("--next VALUE", "Its new value"),
    format: flag.choice("--format FORMAT", "How to print the outcome", ["text", "json"]),
    json: flag.json,
  },
  run: ({ id, ref, key, expected, next, format, json }) =>
    Effect.gen(function* () {
      if (!ref || !key || expected === undefined || next === undefined)
        return yield* new Refusal("invalid_argument", "give --store-ref, --key, --expected and --next")
      if (json && format === "text")
        return yield* new Refusal("invalid_argument", "choose one of --json and --format text")
      const workspace = yield* Effect.tap(currentWorkspace, ({ place }) => attempt(() => checkStoreRef(place, ref, id)))
      const outcome = yield* updating(workspace, swapMetadata({ id, key, expected, next, session: caller.session }))
      if (json || format === "json") return yield* printResult({ bead_id: id, store_ref: ref, key, outcome })
      return yield* print(oneLine(`bead=${id} store=${ref} key=${key} outcome=${outcome}`))
    }),
})
