import * as Effect from "effect/Effect"
import { attempt } from "../../base/attempt.ts"
import type { GcError } from "../../base/errors.ts"
import { addCredential, removeCredential } from "../../city/packs/credential-edits.ts"
import { DEFAULT_USERNAME, allCredentials, credentialsFile } from "../../city/packs/credentials.ts"
import * as argument from "../frontend/argument.ts"
import { type Command, type Globals, command } from "../frontend/command.ts"
import * as flag from "../frontend/flag.ts"
import { columns, print } from "../output.ts"
import { currentPlace, optionalPlace } from "../place.ts"

const everywhere = flag.boolean("--global", "Use $GC_HOME/credentials.toml, which serves all of your cities")

const fileFor = (isGlobal: boolean): Effect.Effect<string, GcError, Globals> =>
  isGlobal
    ? Effect.succeed(credentialsFile(undefined))
    : Effect.map(currentPlace, ({ city }) => credentialsFile(city.path))

const add = command({
  summary: "Say where the secret for a private repository is kept",
  details: "The match is a host, or a host and the start of a path. The secret itself is never stored.",
  examples: [
    "gc import credential add github.com/acme --helper 'gh auth token'",
    "gc import credential add git.example.com --ssh-key-file ~/.ssh/packs --global",
  ],
  args: { match: argument.required("match") },
  flags: {
    helper: flag.text("--helper COMMAND", "A shell command that prints the token"),
    token_file: flag.text("--token-file PATH", "A file that holds the token"),
    token_env: flag.text("--token-env NAME", "A variable that holds the token"),
    ssh_key_file: flag.text("--ssh-key-file PATH", "A private key, for ssh sources"),
    username: flag.text("--username NAME", `The user to send with the token (default: ${DEFAULT_USERNAME})`),
    everywhere,
  },
  run: ({ match, username, everywhere: isGlobal, ...pointers }) =>
    Effect.gen(function* () {
      const file = yield* fileFor(isGlobal)
      yield* attempt(() => addCredential(file, { match, username, pointers }))
      yield* print(`Added a credential for ${match} to ${file}`)
    }),
})

const list = command({
  summary: "List credentials, without their secrets",
  examples: ["gc import credential list"],
  run: () =>
    Effect.gen(function* () {
      const place = yield* optionalPlace
      const rules = yield* attempt(() => allCredentials(place?.city.path))
      // A helper's command line may hold anything.
      const rows = rules.map(({ match, username, kind, pointer, origin }) => [
        match,
        username || DEFAULT_USERNAME,
        kind === "helper" ? kind : `${kind}=${pointer}`,
        origin,
      ])
      yield* print(rows.length > 0 ? columns([["MATCH", "USERNAME", "SECRET", "FROM"], ...rows]) : "No credentials.")
    }),
})

const remove = command({
  summary: "Forget a credential",
  examples: ["gc import credential remove github.com/acme"],
  args: { match: argument.required("match") },
  flags: { everywhere },
  run: ({ match, everywhere: isGlobal }) =>
    Effect.gen(function* () {
      const file = yield* fileFor(isGlobal)
      yield* attempt(() => removeCredential(file, match))
      yield* print(`Removed the credential for ${match} from ${file}`)
    }),
})

export const credential: Command = command({
  summary: "Manage credentials for private repositories",
  subcommands: { add: async () => add, list: async () => list, remove: async () => remove },
})
