import * as Effect from "effect/Effect"
import { Refusal } from "../../base/errors.ts"
import { lookUp } from "../../city/sessions/target.ts"
import { type Command, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { reading } from "../layers.ts"
import { print } from "../output.ts"
import { withSession } from "../session/scope.ts"

export const current: Command = command({
  summary: "Print the bead that this session last claimed with gc hook --claim",
  examples: ["gc hook current --id-only"],
  flags: { idOnly: flag.boolean("--id-only", "Print only its id") },
  run: ({ idOnly }) =>
    Effect.flatMap(withSession(reading, { name: undefined }, lookUp), ({ life, alias }) =>
      life?.current
        ? print(idOnly ? life.current : `${life.current} (claimed by ${alias})`)
        : new Refusal("not_found", `${alias} has claimed nothing.`),
    ),
})
